#pragma once

#include "common/code.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace gpuenv {

enum class Severity { error, warning, note };

std::string_view to_string(Severity severity);

/// Something the user should know. The first line of `message` stands alone, and further lines give the
/// evidence. It is for people: what code decides by travels beside it.
struct Finding {
    Severity severity = Severity::error;
    Code code = Code::none;
    std::string message;
    std::string file = {};
    std::string hint = {};

    static Finding error(Code code, std::string message, std::string hint = {}, std::string file = {}) {
        return {Severity::error, code, std::move(message), std::move(file), std::move(hint)};
    }
    static Finding warning(Code code, std::string message, std::string hint = {}, std::string file = {}) {
        return {Severity::warning, code, std::move(message), std::move(file), std::move(hint)};
    }
    static Finding note(Code code, std::string message, std::string hint = {}, std::string file = {}) {
        return {Severity::note, code, std::move(message), std::move(file), std::move(hint)};
    }
    std::string_view headline() const { return std::string_view(message).substr(0, message.find('\n')); }
    bool operator==(const Finding&) const = default;
};

/// The one exception family. It carries at least one finding and gathers context on its way up.
class Error : public std::exception {
public:
    Error(Code code, std::string message, std::string hint = {});
    Error(Fault fault, std::vector<Finding> findings) : fault_(fault), findings_(std::move(findings)) {}

    const char* what() const noexcept override { return findings_.front().message.c_str(); }
    Fault fault() const { return fault_; }
    Code code() const { return findings_.front().code; }
    const std::string& hint() const { return findings_.front().hint; }
    const std::vector<Finding>& findings() const { return findings_; }

    /// Adds a line such as "while unpacking x.whl".
    void add_context(std::string_view line);

private:
    Fault fault_;
    std::vector<Finding> findings_;
};

/// Text that does not follow its grammar. Callers that know where the text came from say so.
Error syntax_error(std::string message, std::string hint = {});

/// A failed system call, explained from `errno`.
Error system_error(std::string_view action, std::string_view path);

/// An archive whose contents break its format's rules.
Error archive_error(std::string message);

/// Refuses a file of gpuenv's own whose format is past the `known` one.
void check_format(std::string_view file, std::uint64_t format, std::uint64_t known);

/// Runs `work`, adding `context` to any Error that it throws.
template <class Work>
decltype(auto) with_context(std::string_view context, Work&& work) {
    try {
        return work();
    } catch (Error& error) {
        error.add_context(context);
        throw;
    }
}

} // namespace gpuenv
