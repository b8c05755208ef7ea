#include "sources/conda/package.hpp"

#include "archive/tar.hpp"
#include "archive/zip.hpp"
#include "support/json.hpp"

namespace gpuenv::conda {
namespace {

using sources::Placement;
using Placeholders = std::map<std::string, std::pair<Placement::Rewrite, std::string>>;

Json read_info(const sources::Unpacked& unpacked, const std::string& name) {
    return parse_json(try_read_file(unpacked.root / "info" / name).value_or("{}"), "info/" + name);
}

Placement::Rewrite rewrite_for(std::string_view mode) {
    return mode == "binary" ? Placement::Rewrite::binary_placeholder : Placement::Rewrite::text_placeholder;
}

Placeholders read_placeholders(const sources::Unpacked& unpacked) {
    Placeholders found;
    if (const auto paths = read_info(unpacked, "paths.json"); paths.contains("paths")) {
        for (const auto& entry : paths["paths"]) {
            if (const auto placeholder = string_at(entry, "prefix_placeholder"); !placeholder.empty()) {
                found[string_at(entry, "_path")] = {rewrite_for(string_at(entry, "file_mode")), placeholder};
            }
        }
        return found;
    }
    // Older packages have lines of `PLACEHOLDER MODE PATH`, or of a path alone.
    for (const auto& line : split(try_read_file(unpacked.root / "info/has_prefix").value_or(""), '\n')) {
        const auto fields = words(replace_all(line, "\"", ""));
        if (fields.size() == 1) {
            found[fields[0]] = {rewrite_for("text"), "/opt/anaconda1anaconda2anaconda3"};
        } else if (fields.size() >= 3) {
            found[join({fields.begin() + 2, fields.end()}, " ")] = {rewrite_for(fields[1]), fields[0]};
        }
    }
    return found;
}

void move_noarch_python(const sources::Unpacked& unpacked, const sources::Scheme& scheme,
                        sources::Layout& layout) {
    for (auto& file : layout.files) {
        const auto [top, rest] = cut(file.path, "/");
        if (top == "site-packages") {
            file.path = join_path(scheme.site(), rest);
        } else if (top == "python-scripts") {
            file.path = join_path(scheme.scripts(), rest);
            if (file.rewrite == Placement::Rewrite::none) {
                file.rewrite = Placement::Rewrite::shebang;
            }
        }
    }
    const auto link = read_info(unpacked, "link.json");
    if (!link.contains("noarch") || !link["noarch"].contains("entry_points")) {
        return;
    }
    for (const auto& line : link["noarch"]["entry_points"]) {
        const auto [name, target] = cut(line.get_ref<const std::string&>(), "=");
        layout.entry_points.push_back(sources::parse_entry_point(name, target));
    }
}

} // namespace

void unpack_package(const std::string& file, Stream& archive, archive::TreeWriter& tree) {
    // A package's recipe and tests can be thousands of files that nothing reads.
    const auto keep = [](const std::string& path) {
        return !path.starts_with("info/recipe/") && !path.starts_with("info/test/");
    };
    if (!file.ends_with(".conda")) {
        archive::unpack_tar(archive, tree, keep);
        return;
    }
    archive::stream_zip(archive, [&](const std::string& name, Stream& contents) {
        if (name.ends_with(".tar.zst")) {
            archive::unpack_tar(contents, tree, keep);
        }
    });
}

sources::Layout package_layout(const sources::Unpacked& unpacked, const sources::Scheme& scheme) {
    const auto placeholders = read_placeholders(unpacked);
    sources::Layout layout;
    for (const auto& member : unpacked.members) {
        if (member.path.starts_with("info/")) {
            continue;
        }
        auto& file = layout.files.emplace_back(Placement{member.path, &member});
        if (const auto found = placeholders.find(member.path);
            found != placeholders.end() && member.link.empty()) {
            std::tie(file.rewrite, file.placeholder) = found->second;
        }
    }
    if (string_at(read_info(unpacked, "index.json"), "noarch") == "python") {
        move_noarch_python(unpacked, scheme, layout);
    }
    return layout;
}

} // namespace gpuenv::conda
