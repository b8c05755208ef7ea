#include "cli/render.hpp"
#include "support/json.hpp"

namespace gpuenv::cli {

using certify::Level;

std::string certificate_table(const certify::Certificate& certificate) {
    return render_checks(certificate) + render_verdict(certificate);
}

std::string certificate_summary(const std::optional<certify::Certificate>& certificate,
                                const std::string& stopped_because) {
    if (!certificate) {
        return fmt::format(
            "  certified: level linked\n             the GPU was not tried, nor was anything loaded: {}\n",
            stopped_because);
    }
    const auto passed =
        std::ranges::count(certificate->checks, certify::Status::passed, &certify::Check::status);
    Strings lines{fmt::format("level {}, {} check{} passed", to_string(certificate->level), passed,
                              passed == 1 ? "" : "s")};
    for (const auto& check : certificate->checks) {
        if (check.status != certify::Status::passed && check.level == Level::loaded) {
            lines.push_back(fmt::format("not run: {} ({})", check.name, abridge(check.detail, 72)));
        }
    }
    if (certificate->level == Level::gpu) {
        const auto& gpus = certificate->host.gpus;
        for (const auto i : certificate->tried_gpus()) {
            lines.push_back("right answers on " + gpus.at(i).name);
        }
        if (const auto others = gpus.size() - certificate->tried_gpus().size(); others > 0) {
            lines.push_back(fmt::format("{} other GPU{} not tried; `--certify gpu` tries all", others,
                                        others == 1 ? " was" : "s were"));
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
