#include "common/relocate.hpp"
#include "unpack/pack.hpp"

#include <map>

namespace gpuenv::unpack {
namespace {

/// The list holds text from packages, and the links are in place by now.
fs::path own_file(const fs::path& folder, const std::string& name) {
    auto path = folder.string() + "/" + name;
    if (std::error_code ignored; fs::canonical(path, ignored).string() != path) {
        throw Error(Code::bad_archive, "the pack would change " + name + ", which is not a file of its own",
                    "build the pack again");
    }
    return path;
}

/// It keeps its mode.
void write_file(const fs::path& path, std::string_view bytes) {
    File::open_for_update(path).write(bytes);
    fs::resize_file(path, bytes.size());
}

std::string moved(const std::string& kind, const std::string& name, std::string bytes,
                  const std::string& placeholder, const std::string& root) {
    if (kind == "shell" || kind == "json") { // the placeholder stands between quotes
        const auto quoted = kind == "shell" ? shell_quote(root) : double_quote(root);
        return replace_all(bytes, placeholder, quoted.substr(1, quoted.size() - 2));
    }
    if (kind == "text") {
        return relocate::text(name, bytes, placeholder, root, relocate::Mobility::movable);
    }
    if (root.size() > placeholder.size()) {
        throw Error(Code::bad_prefix,
                    "the folder's path is " + std::to_string(root.size()) +
                        " bytes long, and the packages have room for " + std::to_string(placeholder.size()),
                    "name a shorter one");
    }
    relocate::binary(bytes, placeholder, root, [&](std::size_t offset, const std::string& patch) {
        patch.copy(&bytes[offset], patch.size());
    });
    return bytes;
}

/// `OFFSET:HEX`, in place, since these files are the largest.
void patch_file(const fs::path& path, std::string_view edit) {
    const auto [offset, digits] = cut(edit, ":");
    std::string bytes;
    for (std::size_t i = 0; i < digits.size(); i += 2) {
        bytes += static_cast<char>(parse_number(digits.substr(i, 2), 16).value());
    }
    File::open_for_update(path).write_at(parse_number(offset).value(), bytes);
}

void note_sizes(const std::map<std::string, std::size_t>& sizes, const fs::path& inventory) {
    std::string text;
    for (auto line : words(read_file(inventory), "\n")) {
        if (const auto found = sizes.find(line.substr(line.rfind('\t') + 1)); found != sizes.end()) {
            line.replace(2, line.find('\t', 2) - 2, std::to_string(found->second));
        }
        text += line + "\n";
    }
    write_file(inventory, text);
}

} // namespace

void move_to(const std::string& root, const fs::path& folder) {
    std::map<std::string, std::size_t> sizes;
    for (const auto& line : words(read_file(folder / ".gpuenv/relocate.tsv"), "\n")) {
        const auto fields = words(line, "\t");
        const auto& path = fields.at(2);
        const auto file = own_file(folder, path);
        if (fields[0] == "patch") {
            patch_file(file, fields[1]);
        } else {
            write_file(file, moved(fields[0], path, read_file(file), fields[1], root));
        }
        sizes[path] = fs::file_size(file);
    }
    note_sizes(sizes, own_file(folder, ".gpuenv/files.tsv"));
}

} // namespace gpuenv::unpack
