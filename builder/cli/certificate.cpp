#include "cli/certificate.hpp"

#include "cli/render.hpp"
#include "support/json.hpp"

namespace gpuenv::cli {
namespace {

using certify::Level;

/// One line for a table. A failure's full text is among the findings.
std::string cell(std::string_view text, std::size_t width) {
    auto end = std::min({text.find('\n'), text.size(), width});
    if (end == text.size()) {
        return std::string(text);
    }
    while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) {
        --end; // out of the middle of a UTF-8 sequence
    }
    return std::string(text.substr(0, end)) + "...";
}

std::string verdict(const certify::Certificate& certificate) {
    if (!certificate.ok) {
        return fmt::format("Not certified: reached only level {}.", to_string(certificate.level));
    }
    return fmt::format("Certified at level {}.{}", to_string(certificate.level),
                       certificate.level == Level::gpu ? "" : " The GPU was not tried.");
}

} // namespace

std::string certificate_table(const certify::Certificate& certificate) {
    std::string text;
    for (std::size_t i = 0; i < certificate.gpus.size(); ++i) {
        text += fmt::format("GPU {}: {}, capability {}\n", i, certificate.gpus[i].name,
                            certificate.gpus[i].capability);
    }
    std::vector<Strings> rows{{"LEVEL", "CHECK", "STATUS", "DETAIL"}};
    for (const auto& check : certificate.checks) {
        rows.push_back({to_string(check.level),
                        cell(check.name, 48) + (check.gpu ? fmt::format(" on GPU {}", *check.gpu) : ""),
                        check.status});
        if (!check.detail.empty()) {
            rows.back().push_back(cell(check.detail, 72));
        }
    }
    return text + (certificate.checks.empty() ? "" : table(rows)) + verdict(certificate) + "\n";
}

std::string certificate_summary(const std::optional<certify::Certificate>& certificate,
                                const std::string& stopped_because) {
    if (!certificate) {
        return fmt::format(
            "  certified: level linked\n             the GPU was not tried, nor was anything loaded: {}\n",
            stopped_because);
    }
    const auto passed = std::ranges::count_if(certificate->checks, &certify::Check::passed);
    Strings lines{fmt::format("level {}, {} check{} passed", to_string(certificate->level), passed,
                              passed == 1 ? "" : "s")};
    for (const auto& check : certificate->checks) {
        if (!check.passed() && check.level == Level::loaded) {
            lines.push_back(fmt::format("not run: {} ({})", check.name, cell(check.detail, 72)));
        }
    }
    if (certificate->level == Level::gpu) {
        for (const auto& gpu : certificate->gpus) {
            lines.push_back("right answers on " + gpu.name);
        }
    } else {
        lines.push_back("the GPU was not tried: " + stopped_because);
    }
    return "  certified: " + join(lines, "\n             ") + "\n";
}

void add_certificate_fields(const std::optional<certify::Certificate>& certificate, Json& json) {
    json["level"] = to_string(certificate ? certificate->level : Level::linked);
    json["certificate"] =
        certificate && !certificate->text.empty() ? parse_json(certificate->text, "the certificate") : Json();
}

} // namespace gpuenv::cli
