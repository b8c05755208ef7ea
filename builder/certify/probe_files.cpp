#include "certify/plan.hpp"

namespace gpuenv::certify {
namespace {

Dotted glibc_needed(const elf::Object& program) {
    Dotted newest;
    for (const auto& need : elf::Symbols(program).version_needs()) {
        newest = std::max(newest, Dotted::leading(cut(need.version, "GLIBC_").second));
    }
    return newest;
}

} // namespace

std::optional<Finding> add_probe(const fs::path& probe, const link::Environment& environment,
                                 const link::Linked& linked, const recipe::Setup& setup,
                                 std::vector<prefix::Item>& items) {
    prefix::Item item{.path = "bin/gpuenv-probe", .bytes = read_file(probe), .executable = true};
    const auto program = elf::Object::try_parse(item.bytes);
    const auto platform = environment.lock.target.platform;
    if (!program || elf::cpu_of(item.bytes) != about(platform).cpu) {
        throw Error(Code::no_probe,
                    fmt::format("{} is not a program for {}", probe.string(), to_string(platform)),
                    "run setup.sh again");
    }
    const auto needed = glibc_needed(*program);

    const auto* interpreter = environment.interpreter();
    item.run_path = link::reaching(interpreter != nullptr ? interpreter->run_path : binary::RunPath(), "bin",
                                   linked.plan.folders);
    if (setup.run_path == recipe::RunPathMode::overridable) {
        item.run_path->tag = binary::RunPath::Tag::runpath;
    }
    std::erase_if(items, [&](const prefix::Item& other) { return other.path == item.path; });
    items.push_back(std::move(item));
    items.push_back({.path = std::string(prefix::plan_file), .bytes = plan_text(environment, linked, setup)});

    const auto& glibc = environment.lock.target.glibc;
    if (needed <= glibc) {
        return std::nullopt;
    }
    return Finding::warning(
        Code::probe_too_new,
        fmt::format("gpuenv-probe needs glibc {}, so it cannot check a host of the target with {}",
                    needed.str(), glibc.str()),
        "build gpuenv with setup.sh, whose probe needs only glibc 2.17", "bin/gpuenv-probe");
}

} // namespace gpuenv::certify
