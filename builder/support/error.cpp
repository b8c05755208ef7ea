#include "support/error.hpp"

#include <cerrno>
#include <system_error>

namespace gpuenv {

std::string_view to_string(Severity severity) {
    switch (severity) {
    case Severity::error:
        return "error";
    case Severity::warning:
        return "warning";
    case Severity::note:
        break;
    }
    return "note";
}

Error::Error(Fault fault, std::string code, std::string message, std::string hint)
    : fault_(fault), findings_{{Severity::error, std::move(code), std::move(message), {}, std::move(hint)}} {}

Error::Error(Fault fault, std::vector<Finding> findings) : fault_(fault), findings_(std::move(findings)) {}

void Error::add_context(std::string_view line) {
    findings_.front().message.append("\n").append(line);
}

Error syntax_error(std::string message, std::string hint) {
    return {Fault::input, "bad-syntax", std::move(message), std::move(hint)};
}

Error system_error(std::string_view action, std::string_view path) {
    const int number = errno;
    std::string hint;
    if (number == ENOSPC || number == EDQUOT) {
        hint = "free some space, or set GPUENV_CACHE_DIR or --prefix to a larger disk";
    } else if (number == EACCES || number == EPERM || number == EROFS) {
        hint = "check the permissions, or choose another place with GPUENV_CACHE_DIR or --prefix";
    }
    return {Fault::transfer, "disk",
            fmt::format("cannot {} {}: {}", action, path, std::generic_category().message(number)), hint};
}

void check_format(std::string_view file, std::uint64_t format, std::uint64_t known) {
    if (format > known) {
        throw Error(
            Fault::input, "newer-format",
            fmt::format("{} has format {}, and this gpuenv reads up to format {}", file, format, known),
            "update gpuenv");
    }
}

Error archive_error(std::string message) {
    return {Fault::transfer, "bad-archive", std::move(message),
            "the archive is damaged at its source; pin another release, or use another mirror"};
}

} // namespace gpuenv
