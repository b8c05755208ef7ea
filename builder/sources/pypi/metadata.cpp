#include "sources/pypi/metadata.hpp"

#include "sources/pypi/name.hpp"
#include "support/error.hpp"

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
