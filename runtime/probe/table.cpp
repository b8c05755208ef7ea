#include "probe/certificate.hpp"

#include <algorithm>

namespace gpuenv::probe {
namespace {

std::string padded(std::string text, std::size_t width) {
    text.resize(std::max(width, text.size()), ' ');
    return text + "  ";
}

/// One line for a table's cell. A failure's full text follows the table, as a finding.
std::string cell(const std::string& text, std::size_t width) {
    std::size_t end = std::min({text.find('\n'), text.size(), width});
    if (end == text.size()) {
        return text;
    }
    while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) {
        --end; // Stay out of the middle of a UTF-8 sequence.
    }
    return text.substr(0, end) + "...";
}

std::string render_checks(const std::vector<Check>& checks) {
    constexpr std::size_t widest_name = 56;
    constexpr std::size_t widest_detail = 100;
    std::size_t width = 0;
    for (const Check& check : checks) {
        width = std::max(width, cell(check.title(), widest_name).size());
    }
    const auto row = [&](const std::string& level, const std::string& name, const std::string& status,
                         const std::string& detail) {
        return trim(padded(level, 6) + padded(name, width) + padded(status, 7) + detail) + "\n";
    };
    std::string text = row("LEVEL", "CHECK", "STATUS", "DETAIL");
    for (const Check& check : checks) {
        text += row(to_string(check.level), cell(check.title(), widest_name), to_string(check.status),
                    cell(check.detail, widest_detail));
    }
    return text;
}

std::string verdict(const Certificate& certificate) {
    if (!certificate.ok) {
        return "Not certified: reached only level " + to_string(certificate.level) + ".\n";
    }
    return "Certified at level " + to_string(certificate.level) +
           (certificate.level == Level::Gpu ? ".\n" : ". The GPU was not tried.\n");
}

} // namespace

std::string render_finding(const Finding& finding) {
    return to_string(finding.severity) + ": " + join(split(finding.message, "\n"), "\n  ") + " [" +
           finding.code + "]\n" + (finding.hint.empty() ? "" : "hint: " + finding.hint + "\n");
}

std::string render_table(const Certificate& certificate) {
    const Host& host = certificate.host;
    std::string text = certificate.name + (certificate.lock.empty() ? "" : " (" + certificate.lock + ")") +
                       " on " + host.os + ", glibc " + host.glibc + "\n";
    for (std::size_t i = 0; i < host.gpus.size(); ++i) {
        const Gpu& gpu = host.gpus[i];
        text += "GPU " + std::to_string(i) + ": " + gpu.name + ", capability " + gpu.capability + ", " +
                std::to_string(gpu.memory_bytes >> 20) + " MiB\n";
    }
    text += "\n" + render_checks(certificate.checks) + "\n";
    for (const Finding& finding : certificate.findings) {
        text += render_finding(finding) + "\n";
    }
    return text + verdict(certificate);
}

} // namespace gpuenv::probe
