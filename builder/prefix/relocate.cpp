#include "prefix/relocate.hpp"

namespace gpuenv::prefix {

std::string relocate_text(std::string_view text, const sources::Placement& placement,
                          const Location& location) {
    if (placement.rewrite != sources::Placement::Rewrite::shebang) {
        return relocate::text(placement.path, text, placement.placeholder, location.root,
                              location.mobility());
    }
    const relocate::Script script(text);
    return script.program.starts_with("python")
               ? relocate::python_shebang(location.interpreter(), script.arguments, location.mobility()) +
                     std::string(script.body)
               : std::string(text);
}

void relocate_binary(const fs::path& file, const std::string& placeholder, const std::string& root) {
    const MappedFile mapped(file);
    auto output = File::open_for_update(file);
    relocate::binary(mapped.bytes(), placeholder, root,
                     [&](std::size_t offset, const std::string& bytes) { output.write_at(offset, bytes); });
}

} // namespace gpuenv::prefix
