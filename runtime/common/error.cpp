#include "common/error.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace gpuenv {

std::string_view to_string(Severity severity) {
    return std::array{"error", "warning", "note"}.at(static_cast<std::size_t>(severity));
}

Error::Error(Code code, std::string message, std::string hint)
    : Error(fault_of(code), {Finding::error(code, std::move(message), std::move(hint))}) {}

void Error::add_context(std::string_view line) {
    findings_.front().message.append("\n").append(line);
}

Error syntax_error(std::string message, std::string hint) {
    return {Code::bad_syntax, std::move(message), std::move(hint)};
}

Error system_error(std::string_view action, std::string_view path) {
    const int number = errno;
    std::string hint;
    if (number == ENOSPC || number == EDQUOT) {
        hint = "free some space, or set GPUENV_CACHE_DIR or --prefix to a larger disk";
    } else if (number == EACCES || number == EPERM || number == EROFS) {
        hint = "check the permissions, or choose another place with GPUENV_CACHE_DIR or --prefix";
    }
    return {Code::disk,
            fmt::format("cannot {} {}: {}", action, path, std::generic_category().message(number)), hint};
}

void check_format(std::string_view file, std::uint64_t format, std::uint64_t known) {
    if (format > known) {
        throw Error(
            Code::newer_format,
            fmt::format("{} has format {}, and this gpuenv reads up to format {}", file, format, known),
            "update gpuenv");
    }
}

Error archive_error(std::string message) {
    return {Code::bad_archive, std::move(message),
            "the archive is damaged at its source; pin another release, or use another mirror"};
}

} // namespace gpuenv
