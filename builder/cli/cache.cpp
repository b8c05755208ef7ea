#include "store/cache.hpp"

#include "cli/command.hpp"
#include "cli/render.hpp"
#include "driver/verify.hpp"
#include "prefix/staging.hpp"
#include "support/json.hpp"

#include <fmt/format.h>

namespace gpuenv::cli {
namespace {

constexpr std::uint64_t default_days = 30;
constexpr std::uint64_t most_days = 36'500;

Report info(const fs::path& cache) {
    const auto usages = store::measure(cache);
    std::vector<Strings> rows{{"PART", "ENTRIES", "SIZE"}};
    std::uint64_t total = 0;
    for (const auto& usage : usages) {
        rows.push_back({usage.part, std::to_string(usage.entries), format_bytes(usage.bytes)});
        total += usage.bytes;
    }
    return {fmt::format("{} holds {}\n{}", cache.string(), format_bytes(total), table(rows)),
            [=](Json& json) {
                json.update({{"folder", cache.string()}, {"size", total}});
                for (const auto& usage : usages) {
                    json["parts"][usage.part] = {{"entries", usage.entries}, {"size", usage.bytes}};
                }
            }};
}

Report prune(const fs::path& cache, std::uint64_t days) {
    const auto removed = store::prune(cache, std::chrono::days(days));
    return {
        fmt::format("Removed {} entries, and what ended builds had left ({} in all). Prefixes keep the files "
                    "that they share.\n",
                    removed.entries, format_bytes(removed.bytes)),
        [removed](Json& json) { json["removed"] = {{"entries", removed.entries}, {"size", removed.bytes}}; }};
}

Report verify(const fs::path& cache, Progress& progress) {
    const auto verified = driver::verify_cache(cache, progress);
    return {verified.findings.empty() ? fmt::format("All {} entries are whole.\n", verified.entries) : "",
            [verified](Json& json) {
                json.update({{"entries", verified.entries}, {"damaged_prefixes", verified.damaged_prefixes}});
            },
            verified.findings, verified.findings.empty() ? 0 : static_cast<int>(Fault::environment)};
}

Report run_cache(const Context& context) {
    const auto& arguments = context.arguments;
    const auto action = arguments.one("action");
    const auto days = arguments.has("--all")    ? 0
                      : arguments.has("--days") ? parse_number(arguments.one("--days"))
                                                : default_days;
    if (!days || *days > most_days ||
        (action != "prune" && (arguments.has("--all") || arguments.has("--days")))) {
        throw Error(Code::bad_usage, "--days takes a whole number, and with --all is for `prune`",
                    "see `gpuenv cache --help`");
    }
    const auto settings = context.settings();
    const auto cache =
        settings.read_only_cache.empty() || action == "prune" ? settings.cache : settings.read_only_cache;
    if (action == "info") {
        return info(cache);
    }
    for (const auto& known : action == "prune" ? store::known_prefixes(cache) : std::vector<fs::path>()) {
        context.console.show(prefix::tidy(known, {}));
    }
    const auto turn = store::lock_cache(cache, store::Access::exclusive, [&] {
        context.console.step("Waiting for the builds that use the cache");
    });
    return action == "prune" ? prune(cache, *days) : verify(cache, context.console);
}

} // namespace

Command cache_command() {
    return {
        "cache",
        "Measure, prune or verify the cache",
        "gpuenv cache prune --days 7",
        {{"action", "info, prune or verify", Option::Takes::one, "ACTION", {"info", "prune", "verify"}},
         {"--days", "Prune what was not used for so many days; by default 30", Option::Takes::one, "DAYS"},
         {"--all", "Prune everything"}},
        run_cache};
}

} // namespace gpuenv::cli
