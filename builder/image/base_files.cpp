#include "image/base_files.hpp"

#include "archive/tar.hpp"

namespace gpuenv::image {
namespace {

constexpr std::uint64_t largest_read = 64 << 20;
constexpr std::size_t fields_an_entry = 6;

/// Of a file's contents, what the questions to BaseFiles need.
std::string summary(const std::string& path, Stream& contents) {
    if (path == "etc/passwd") {
        return replace_all(contents.read_all(largest_read), {"\0", 1}, "");
    }
    if (!any_glob_matches({"libc.so.6", "libc-2.*.so"}, base_name(path))) {
        return {};
    }
    const auto bytes = contents.read_all(largest_read);
    return Dotted::leading(cut(cut(bytes, "GNU C Library").second, "release version ").second.substr(0, 8))
        .first(2)
        .str();
}

/// NUL-ended fields: the kind, mode, user, group, path, and link or summary of each member.
std::string list_layer(const Blob& layer) {
    std::string listing;
    FileStream stream(layer.file);
    archive::walk_tar(stream, [&](const archive::TarMember& member, Stream& contents) {
        const auto entry = Entry::of(member);
        const auto& path = entry.path;
        const auto kind = entry.kind;
        for (const auto& field : {std::to_string(static_cast<int>(kind)), std::to_string(member.mode),
                                  std::to_string(member.user), std::to_string(member.group), path,
                                  kind == Entry::Kind::file ? summary(path, contents) : member.link}) {
            listing += field + '\0';
        }
    });
    return listing;
}

std::vector<Entry> read_listing(const std::string& listing) {
    const auto fields = split(listing, '\0');
    const auto number = [&](std::size_t i) {
        return static_cast<unsigned>(parse_number(fields[i]).value_or(0));
    };
    std::vector<Entry> entries;
    for (std::size_t i = 0; i + fields_an_entry < fields.size(); i += fields_an_entry) {
        entries.push_back({.path = fields[i + 4],
                           .kind = static_cast<Entry::Kind>(number(i)),
                           .mode = number(i + 1),
                           .bytes = fields[i + 5],
                           .user = number(i + 2),
                           .group = number(i + 3)});
    }
    return entries;
}

} // namespace

BaseFiles::BaseFiles(const std::vector<Blob>& layers, const fs::path& cache) {
    for (const auto& layer : layers) {
        const auto file = cache / "blobs" / "v1" / layer.digest.hex() / "listing";
        if (!path_exists(file)) {
            replace_file(
                file, with_context("while reading a layer of the base", [&] { return list_layer(layer); }));
        }
        apply(read_listing(read_file(file)));
    }
}

BaseFiles::BaseFiles(const Layer& layer) {
    apply(layer.entries);
}

void BaseFiles::apply(std::vector<Entry> layer) {
    const auto clear_below = [&](const std::string& folder) {
        entries_.erase(entries_.lower_bound(folder + "/"),
                       entries_.lower_bound(folder + "0")); // '0' follows '/'
    };
    for (const auto& entry : layer) {
        const auto name = base_name(entry.path);
        if (name == ".wh..wh..opq") {
            clear_below(std::string(dir_name(entry.path)));
        } else if (name.starts_with(".wh.")) {
            const auto gone = join_path(dir_name(entry.path), name.substr(4));
            clear_below(gone);
            entries_.erase(gone);
        }
    }
    for (auto& entry : layer) {
        const auto path = entry.path;
        // A layer need not list its folders.
        for (std::string parent(dir_name(path));
             !parent.empty() && entries_.try_emplace(parent, Entry::folder(parent)).second;) {
            parent = std::string(dir_name(parent));
        }
        entries_.insert_or_assign(path, std::move(entry));
    }
}

std::string BaseFiles::resolve(const std::string& path) const {
    return follow_links(path, [&](const std::string& next) {
        const auto found = entries_.find(next);
        return found != entries_.end() && found->second.kind == Entry::Kind::link ? found->second.bytes : "";
    });
}

const Entry* BaseFiles::find(const std::string& path) const {
    const auto found = entries_.find(resolve(path));
    return found == entries_.end() ? nullptr : &found->second;
}

Dotted BaseFiles::glibc(platform::Platform platform) const {
    for (const auto& folder : platform::library_folders(platform)) {
        const auto* library = find(folder + "/libc.so.6");
        if (const auto version = library != nullptr ? Dotted::leading(library->bytes) : Dotted();
            version >= Dotted{2, 17} && find(about(platform).loader) != nullptr) {
            return version;
        }
    }
    throw Error(
        Fault::environment,
        {Finding::error(Code::bad_base,
                        fmt::format("the base has {}, and wheels need glibc 2.17 or newer",
                                    find(fmt::format("lib/ld-musl-{}.so.1", about(platform).cpu)) != nullptr
                                        ? "musl"
                                        : "no glibc, or an older one"),
                        "use `base: minimal`, or a base such as debian:12-slim")});
}

bool BaseFiles::is_folder(const std::string& path) const {
    const auto* entry = find(path);
    return resolve(path).empty() || (entry != nullptr && entry->kind == Entry::Kind::folder);
}

bool BaseFiles::has_program(const std::string& name) const {
    return std::ranges::any_of(Strings{"usr/local/bin/", "usr/bin/", "bin/"},
                               [&](const std::string& folder) { return find(folder + name) != nullptr; });
}

bool BaseFiles::has_user(const std::string& name) const {
    const auto* users = find("etc/passwd");
    return users != nullptr && contains("\n" + users->bytes, "\n" + name + ":");
}

void BaseFiles::fit(Layer& layer) const {
    std::map<std::string, Entry> fitted;
    for (auto& entry : layer.entries) {
        const bool is_folder = entry.kind == Entry::Kind::folder;
        entry.path = is_folder ? resolve(entry.path)
                               : join_path(resolve(std::string(dir_name(entry.path))), base_name(entry.path));
        const auto path = entry.path;
        if (!path.empty()) {
            fitted.insert_or_assign(path, std::move(entry));
        }
        for (auto folder = is_folder ? std::string_view(path) : dir_name(path); !folder.empty();
             folder = dir_name(folder)) {
            if (const auto known = entries_.find(folder);
                known != entries_.end() && known->second.kind == Entry::Kind::folder) {
                fitted.insert_or_assign(known->first, known->second);
            }
        }
    }
    layer.entries.clear();
    for (auto& [path, entry] : fitted) {
        layer.entries.push_back(std::move(entry));
    }
}

} // namespace gpuenv::image
