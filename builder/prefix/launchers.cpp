#include "prefix/launchers.hpp"

#include "archive/zip.hpp"
#include "archive/zip_writer.hpp"
#include "prefix/generated.hpp"

namespace gpuenv::prefix {
namespace {

constexpr std::string_view own_place = "<launcher_dir>";

/// Empty when the wheel has no such program that knows `own_place`.
std::string launcher_in(const link::Node* wheel, std::string_view name) {
    if (wheel == nullptr) {
        return {};
    }
    constexpr std::uint64_t largest = 1 << 20;
    const auto file = File::open(wheel->file);
    auto program = archive::read_zip_member(
                       file.size(),
                       [&](std::uint64_t offset, std::uint64_t count) { return file.read_at(offset, count); },
                       [&](std::string_view path) { return base_name(path) == name; }, largest)
                       .value_or("");
    return contains(replace_all(program, {"\0", 1}, ""), own_place) ? program : ""; // it is in UTF-16
}

} // namespace

Launchers::Launchers(const link::Environment& environment)
    : for_console_(launcher_in(bundled_pip(environment), "t64.exe")),
      for_window_(launcher_in(bundled_pip(environment), "w64.exe")) {}

Item Launchers::make(const sources::EntryPoint& point) const {
    const auto& program = point.has_window ? for_window_ : for_console_;
    const std::string_view python = point.has_window ? "pythonw.exe" : "python.exe";
    if (program.empty()) {
        // cmd reads the first line, and with -x Python reads the rest.
        return {.path = fmt::format("Scripts/{}.cmd", point.name),
                .bytes = fmt::format("@\"%~dp0..\\{}\" -x \"%~f0\" %* & exit /b\r\n{}", python,
                                     entry_point_code(point))};
    }
    return {.path = fmt::format("Scripts/{}.exe", point.name),
            .bytes =
                fmt::format("{}#!{}\\..\\{}\r\n{}", program, own_place, python,
                            archive::zip_of({{.path = "__main__.py", .bytes = entry_point_code(point)}})),
            .executable = true};
}

} // namespace gpuenv::prefix
