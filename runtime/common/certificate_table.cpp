#include "common/certificate.hpp"

#include <fmt/format.h>

namespace gpuenv::probe {

std::string render_checks(const Certificate& certificate) {
    std::string text;
    for (std::size_t i = 0; i < certificate.host.gpus.size(); ++i) {
        const auto& gpu = certificate.host.gpus[i];
        text += fmt::format("GPU {}: {}, capability {}, {} MiB\n", i, gpu.name, gpu.capability,
                            gpu.memory_bytes >> 20U);
    }
    // A failure's full text follows the table, as a finding.
    std::vector<Strings> rows{{"LEVEL", "CHECK", "STATUS", "DETAIL"}};
    for (const Check& check : certificate.checks) {
        rows.push_back({to_string(check.level), abridge(check.title(), 56), to_string(check.status),
                        abridge(check.detail, 100)});
        std::erase(rows.back(), "");
    }
    return text + (certificate.checks.empty() ? "" : table(rows));
}

std::string render_verdict(const Certificate& certificate) {
    if (!certificate.ok) {
        return "Not certified: reached only level " + to_string(certificate.level) + ".\n";
    }
    if (certificate.level != Level::gpu) {
        return "Certified at level " + to_string(certificate.level) + ". The GPU was not tried.\n";
    }
    const auto tried = certificate.tried_gpus();
    return tried.size() == 1 && certificate.host.gpus.size() > 1
               ? fmt::format("Certified at level gpu, on GPU {}. The others were not tried.\n",
                             *tried.begin())
               : "Certified at level gpu.\n";
}

std::string render_finding(const Finding& finding) {
    return fmt::format("{}: {} [{}]\n{}", to_string(finding.severity),
                       replace_all(finding.message, "\n", "\n  "), to_string(finding.code),
                       finding.hint.empty() ? "" : "hint: " + finding.hint + "\n");
}

std::string render_table(const Certificate& certificate) {
    auto text = fmt::format("{}{} on {}, glibc {}\n\n{}\n", certificate.name,
                            certificate.lock.empty() ? "" : " (" + certificate.lock + ")",
                            certificate.host.os, certificate.host.glibc, render_checks(certificate));
    for (const Finding& finding : certificate.findings) {
        text += render_finding(finding) + "\n";
    }
    return text + render_verdict(certificate);
}

} // namespace gpuenv::probe
