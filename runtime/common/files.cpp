#include "common/files.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <sstream>

namespace gpuenv::common {

bool path_exists(const fs::path& path) {
    std::error_code ignored;
    return fs::exists(fs::symlink_status(path, ignored));
}

bool is_real_folder(const fs::path& path) {
    std::error_code ignored;
    return fs::is_directory(fs::symlink_status(path, ignored));
}

std::optional<std::string> read_file(const fs::path& path) {
    const std::ifstream file(path, std::ios::binary);
    if (!file) {
        return std::nullopt;
    }
    std::ostringstream text;
    text << file.rdbuf();
    return std::move(text).str();
}

Strings names_in(const fs::path& folder) {
    Strings names;
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(folder, ignored)) {
        names.push_back(entry.path().filename().string());
    }
    std::ranges::sort(names);
    return names;
}

std::string json_escape(std::string_view text) {
    std::string result;
    for (const char c : text) {
        std::array<char, 8> code{c};
        if (c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ') {
            std::snprintf(code.data(), code.size(), "\\u%04x", c);
        }
        result += code.data();
    }
    return result;
}

} // namespace gpuenv::common
