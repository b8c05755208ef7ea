#include "recipe/knowledge.hpp"

#include <fmt/core.h>

namespace gpuenv::recipe {

void PackageFacts::forget_cuda() {
    cuda = cudnn = ptx = {};
    other_cudas = {};
    kernels = {};
    opens = opens_with_cuda = same_release = embeds = {};
    one_of.reset();
    build_info.reset();
    gpu_check = {};
}

PackageFacts Knowledge::facts(const std::string& name, const std::optional<pypi::Version>& version) const {
    PackageFacts facts;
    for (const auto& rule : rules) {
        if (!any_glob_matches(rule.names, name) ||
            (rule.versions && (!version || !rule.versions->contains(version->base())))) {
            continue;
        }
        facts.known = true;
        for (const auto& set : rule.settings) {
            set(facts);
        }
    }
    if (version && facts.family && !version->local().empty()) {
        if (const auto cuda = cuda_of_label(version->local()).value_or(Dotted()); cuda != facts.cuda) {
            facts.cuda = cuda;
            facts.kernels.clear();
        }
    }
    if (about(platform).is_macos()) {
        facts.forget_cuda();
    }
    return facts;
}

std::optional<Dotted> cuda_of_label(std::string_view local) {
    const auto digits =
        local.starts_with("cu") ? parse_number(cut(local.substr(2), ".").first) : std::nullopt;
    if (!digits || *digits < 80 || *digits > 999) {
        return std::nullopt;
    }
    return Dotted{static_cast<std::uint32_t>(*digits / 10), static_cast<std::uint32_t>(*digits % 10)};
}

std::string label_of_cuda(const Dotted& cuda) {
    return fmt::format("cu{}{}", cuda[0], cuda[1]);
}

} // namespace gpuenv::recipe
