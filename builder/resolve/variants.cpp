#include "resolve/variants.hpp"

namespace gpuenv::resolve {

std::string wanted_variant(const Catalog& catalog, const Problem& problem, const Strings& troubled) {
    const auto& spec = problem.spec;
    const auto& knowledge = catalog.knowledge;
    auto names = troubled;
    for (const auto& place : knowledge.places) {
        if (std::ranges::find_first_of(troubled, place.names) != troubled.end()) {
            add_once(names, place.leader);
        }
    }
    for (const auto& name : names) {
        const auto family = knowledge.facts(name).family;
        if (!family) {
            continue;
        }
        std::optional<pypi::Version> pinned;
        for (const auto& package : spec.packages) {
            const auto version = package.value.specifiers.exact();
            if (version && !version->local().empty() && knowledge.facts(package.value.name).family) {
                return version->local();
            }
            const auto cuda = version ? after(version->local(), "cu") : std::nullopt;
            if (cuda && parse_number(*cuda) && std::ranges::any_of(knowledge.places, [&](const auto& place) {
                    return place.leader == family->leader && has(place.names, package.value.name);
                })) {
                return "cu" + *cuda;
            }
            if (package.value.name == family->leader) {
                pinned = version;
            }
        }
        const auto& pin = spec.cuda.version;
        if (pin.empty()) {
            return {};
        }
        std::set<Dotted> ever;
        for (const auto& rule : knowledge.rules) {
            if (!has(rule.names, family->leader) ||
                (pinned && rule.versions && !rule.versions->contains(pinned->base()))) {
                continue;
            }
            recipe::PackageFacts facts;
            for (const auto& set : rule.settings) {
                set(facts);
            }
            ever.insert(facts.other_cudas.begin(), facts.other_cudas.end());
            if (spec.target.platform != platform::usual && !facts.cuda.empty()) {
                ever.insert(facts.cuda);
            }
        }
        const auto newest = std::find_if(ever.rbegin(), ever.rend(),
                                         [&](const Dotted& cuda) { return cuda.within(pin.first(2)); });
        if (newest != ever.rend()) {
            return recipe::label_of_cuda(*newest);
        }
        // Past the end of the tables, only the index can tell.
        const bool unheard_of = pinned ? ever.empty() : !ever.empty() && pin > *ever.rbegin();
        return unheard_of && pin.size() > 1 ? recipe::label_of_cuda(pin) : "";
    }
    return {};
}

std::string variant_for_target(const recipe::PackageFacts& facts, const recipe::Spec& spec,
                               const recipe::Cuda& cuda) {
    const auto& gpus = spec.target.gpus;
    // Each newer build drops old GPUs before CUDA itself does.
    const bool has_old_gpu = !facts.kernels.empty() && std::ranges::any_of(gpus, [&](const auto& gpu) {
        return std::ranges::all_of(facts.kernels, [&](const auto& kernel) { return kernel.arch > gpu.arch; });
    });
    std::set<Dotted> fitting;
    for (const auto& other : facts.other_cudas) {
        if (other.within(spec.cuda.version.first(2)) && !target_objection(other, "", spec.target, cuda) &&
            (!has_old_gpu || other < facts.cuda) && std::ranges::all_of(gpus, [&](const auto& gpu) {
                return other >= cuda.first_for_gpu(gpu.arch, false);
            })) {
            fitting.insert(other);
        }
    }
    return fitting.empty() ? "" : recipe::label_of_cuda(has_old_gpu ? *fitting.begin() : *fitting.rbegin());
}

void tell_of_variant(const Catalog& catalog, const std::string& variant, Refusal& refusal) {
    auto& finding = refusal.finding;
    finding.message += fmt::format("\nthe index of +{} builds was asked too", variant);
    for (const auto& name : refusal.packages) {
        const auto family = catalog.knowledge.facts(name).family;
        if (!family || catalog.indexes.project(family->index + "/" + variant, name) != nullptr) {
            continue;
        }
        const auto index = catalog.indexes.address(family->index);
        finding.message += fmt::format(", and {} has no page for {}", (index / variant).shown(), name);
        finding.hint += fmt::format("{}check that {}, if it is a mirror, is the folder above {}/",
                                    finding.hint.empty() ? "" : ", or ", index.shown(), variant);
        return;
    }
}

} // namespace gpuenv::resolve
