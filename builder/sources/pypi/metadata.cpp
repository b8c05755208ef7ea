#include "sources/pypi/metadata.hpp"

#include "common/error.hpp"
#include "sources/pypi/name.hpp"

namespace gpuenv::pypi {

std::multimap<std::string, std::string> parse_headers(std::string_view text) {
    std::multimap<std::string, std::string> headers;
    std::string* last = nullptr;
    while (!text.empty()) {
        const auto [line, rest] = cut(text, "\n");
        text = rest;
        if (line.empty() || line == "\r") {
            break;
        }
        if (last != nullptr && is_space(line.front())) {
            last->append(" ").append(trim(line));
            continue;
        }
        const auto [name, value] = cut(line, ":");
        last = &headers.emplace(lower(name), trim(value))->second;
    }
    return headers;
}

std::vector<std::pair<std::string, std::string_view>> parse_record(std::string_view text) {
    std::vector<std::pair<std::string, std::string_view>> rows;
    for (; !text.empty(); text = cut(text, "\n").second) {
        const auto row = trim(cut(text, "\n").first);
        const auto comma = row.substr(0, row.rfind(',')).rfind(',');
        if (comma == std::string_view::npos || comma == 0) {
            continue;
        }
        const auto path = row.substr(0, comma);
        rows.emplace_back(path.starts_with('"') ? replace_all(path.substr(1, path.size() - 2), "\"\"", "\"")
                                                : path,
                          row.substr(comma + 1));
    }
    return rows;
}

Metadata Metadata::parse(std::string_view text) {
    Metadata metadata;
    for (const auto& [name, value] : parse_headers(text)) {
        if (name == "name") {
            metadata.name = normal_name(value);
        } else if (name == "version") {
            metadata.version = value;
        } else if (name == "requires-python") {
            metadata.requires_python = value;
        } else if (name == "provides-extra") {
            metadata.extras.push_back(normal_name(value));
        } else if (name == "requires-dist") {
            try {
                metadata.requirements.push_back(Requirement::parse_published(value));
            } catch (const Error& error) {
                metadata.defect = error.what();
            }
        }
    }
    return metadata;
}

} // namespace gpuenv::pypi
