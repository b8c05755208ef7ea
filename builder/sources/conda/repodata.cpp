#include "sources/conda/repodata.hpp"

#include "archive/tar.hpp"

#include <simdjson.h>

namespace gpuenv::conda {
namespace {

constexpr std::size_t max_table_bytes = 50'000'000;

Error bad_repodata() {
    return {Code::bad_index, "the conda channel's repodata.json is not valid JSON",
            "check GPUENV_CONDA_URL, or use another mirror"};
}

/// Writes each record as `FILE NUL JSON NUL`, and a line `NAME OFFSET LENGTH` for each run of one name.
class Cutter {
public:
    explicit Cutter(const fs::path& records) : file_(File::create(records, 0644)) {}

    void feed(std::string_view chunk) {
        if (fed_ += chunk.size();
            fed_ > max_repodata_bytes || key_.size() + table_.size() > max_table_bytes) {
            throw Error(
                Code::too_large,
                fmt::format("the conda channel's repodata.json passes the limit of {}, or {} of names",
                            format_bytes(max_repodata_bytes), format_bytes(max_table_bytes)),
                "check GPUENV_CONDA_URL, or use another mirror");
        }
        std::size_t kept_from = 0;
        for (std::size_t i = 0; i < chunk.size(); ++i) {
            const char c = chunk[i];
            if (depth_ == 0 && c != '{' && !is_space(c)) {
                throw bad_repodata();
            }
            if (in_string_) {
                in_string_ = escaped_ || c != '"';
                escaped_ = !escaped_ && c == '\\';
                if (in_string_ && depth_ <= 2) {
                    key_ += c;
                }
            } else if (c == '"') {
                in_string_ = true;
                if (depth_ <= 2) {
                    key_.clear();
                }
            } else if (c == '{' || c == '[') {
                if (++depth_ == 2) {
                    in_packages_ = key_ == "packages" || key_ == "packages.conda";
                }
                if (depth_ == 3 && in_packages_) {
                    begin_record();
                    kept_from = i;
                }
                started_ = true;
            } else if ((c == '}' || c == ']') && --depth_ == 2 && in_packages_) {
                pending_.append(chunk.substr(kept_from, i + 1 - kept_from)).push_back('\0');
            }
        }
        if (depth_ > 2 && in_packages_) {
            pending_.append(chunk.substr(kept_from));
        }
        file_.write(pending_);
        written_ += pending_.size();
        pending_.clear();
    }

    std::string finish() {
        if (!started_ || depth_ != 0) {
            throw bad_repodata();
        }
        end_run();
        return table_;
    }

private:
    void begin_record() {
        const auto version_end = key_.rfind('-');
        if (const auto name = std::string_view(key_).substr(0, key_.rfind('-', version_end - 1));
            name != name_) {
            end_run();
            name_ = name;
        }
        pending_.append(key_).push_back('\0');
    }

    void end_run() {
        const auto end = written_ + pending_.size();
        if (end != run_start_) {
            table_ += fmt::format("{} {} {}\n", name_, run_start_, end - run_start_);
        }
        run_start_ = end;
    }

    File file_;
    std::string pending_;
    std::string table_;
    std::string key_;
    std::string name_;
    std::uint64_t fed_ = 0;
    std::uint64_t written_ = 0;
    std::uint64_t run_start_ = 0;
    long depth_ = 0;
    bool started_ = false;
    bool in_string_ = false;
    bool escaped_ = false;
    bool in_packages_ = false;
};

fs::path cut_form(const fs::path& repodata) {
    fs::path folder = repodata.string() + ".cut";
    if (!path_exists(folder)) {
        const TempFolder staging(repodata.parent_path(), "cut-");
        Cutter cutter(staging.path() / "records");
        FileStream compressed(repodata);
        try {
            archive::decompress(compressed, [&](Stream& json) {
                for (auto chunk = json.next(); !chunk.empty(); chunk = json.next()) {
                    cutter.feed(chunk);
                }
            });
        } catch (const Error& error) {
            throw error.code() == Code::bad_archive ? bad_repodata() : error;
        }
        write_new_file(staging.path() / "table", cutter.finish());
        std::error_code lost_the_race;
        fs::rename(staging.path(), folder, lost_the_race);
    }
    return folder;
}

Strings strings_of(simdjson::dom::element value) {
    Strings result;
    std::string_view text;
    if (simdjson::dom::array items; value.get(items) == simdjson::SUCCESS) {
        for (const auto item : items) {
            if (item.get(text) == simdjson::SUCCESS) {
                result.emplace_back(text);
            }
        }
    } else if (value.get(text) == simdjson::SUCCESS) {
        result = words(replace_all(text, ",", " "));
    }
    return result;
}

void set_field(Record& record, std::string_view key, simdjson::dom::element value) {
    std::string_view text;
    std::uint64_t number = 0;
    if (key == "depends") {
        record.depends = strings_of(value);
    } else if (key == "constrains") {
        record.constrains = strings_of(value);
    } else if (key == "track_features") {
        record.track_features = strings_of(value).size();
    } else if (value.get(text) == simdjson::SUCCESS) {
        if (key == "build") {
            record.build = text;
        } else if (key == "sha256") {
            record.sha256 = Sha256::try_parse(text);
        }
    } else if (value.get(number) == simdjson::SUCCESS) {
        if (key == "build_number") {
            record.build_number = number;
        } else if (key == "size") {
            record.size = number;
        } else if (key == "timestamp") {
            record.timestamp = number > 253402300799 ? number / 1000 : number; // older records count seconds
        }
    }
}

} // namespace

Repodata::Repodata(const fs::path& repodata, std::string subdir)
    : subdir_(std::move(subdir)), records_(File::open(cut_form(repodata) / "records")),
      table_("\n" + read_file(cut_form(repodata) / "table")) {}

std::vector<Record> Repodata::records(const std::string& name) const {
    std::vector<Record> result;
    simdjson::dom::parser parser;
    const auto key = "\n" + name + " ";
    std::string_view rest = table_;
    while (const auto* found =
               static_cast<const char*>(::memmem(rest.data(), rest.size(), key.data(), key.size()))) {
        rest.remove_prefix(found - rest.data() + key.size());
        const auto [offset, length] = cut(cut(rest, "\n").first, " ");
        const auto fields =
            split(records_.read_at(parse_number(offset).value_or(0),
                                   std::min(parse_number(length).value_or(0), records_.size())),
                  '\0');
        for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
            simdjson::dom::object object;
            std::string_view version_text;
            if (parser.parse(fields[i + 1]).get(object) != simdjson::SUCCESS) {
                throw bad_repodata();
            }
            const auto version = object["version"].get(version_text) == simdjson::SUCCESS
                                     ? Version::try_parse(version_text)
                                     : std::nullopt;
            if (!version || contains(fields[i], "/")) {
                continue;
            }
            auto& record = result.emplace_back(
                Record{.name = name, .version = *version, .subdir = subdir_, .file = fields[i]});
            for (const auto field : object) {
                set_field(record, field.key, field.value);
            }
        }
    }
    return result;
}

Strings Repodata::names() const {
    return mapped(split(trim(table_), '\n'), [](const auto& line) { return cut(line, " ").first; });
}

} // namespace gpuenv::conda
