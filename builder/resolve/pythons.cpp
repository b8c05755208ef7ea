#include "resolve/pythons.hpp"

#include "resolve/conda_package.hpp"
#include "resolve/history.hpp"

namespace gpuenv::resolve {

Strings python_choices(const Catalog& catalog, const Problem& problem) {
    const auto& wanted = problem.spec.python;
    if (wanted.value.size() > 1 ? wanted.value < oldest_python
                                : wanted.value.size() == 1 && wanted.value[0] < 3) {
        throw Error(Code::unsupported,
                    fmt::format("Python {} is too old for gpuenv ({})", wanted.value.str(), wanted.where),
                    fmt::format("use Python {} or later", oldest_python.str()));
    }
    const auto is_in_range = [&](const Dotted& version) {
        return problem.spec.python_range.contains(pypi::Version::parse(version.str()));
    };
    std::map<Dotted, const conda::Record*, std::greater<>> newest;
    std::set<Dotted> out_in_time;
    for (const auto& record : catalog.channel.records("python")) {
        const auto version = Dotted::leading(record.version.str());
        if (!is_standard_cpython(record) || version < oldest_python || !version.within(wanted.value) ||
            !is_in_range(version) || (record.version.is_prerelease() && wanted.value.size() < 2)) {
            continue;
        }
        if (auto& best = newest[version.first(2)]; best == nullptr || record.version > best->version) {
            best = &record;
        }
        if (std::cmp_less_equal(record.timestamp, problem.spec.as_of.value_or(INT64_MAX))) {
            out_in_time.insert(version.first(2));
        }
    }
    Strings choices;
    for (const auto& pin : problem.keep) {
        if (pin.artifact.name == "python" && Dotted::leading(pin.artifact.version).within(wanted.value) &&
            is_in_range(Dotted::leading(pin.artifact.version))) {
            choices.push_back(pin.artifact.version);
        }
    }
    for (const auto& [series, record] : newest) {
        if ((out_in_time.empty() || out_in_time.contains(series)) &&
            (choices.empty() || !Dotted::leading(choices.front()).within(series))) {
            choices.push_back(record->version.str());
        }
    }
    for (const auto& repair : problem.repairs) {
        if (const auto* older = std::get_if<lock::OlderPython>(&repair.change);
            older != nullptr && wanted.value.size() < 2) {
            std::erase_if(choices,
                          [&](const auto& each) { return Dotted::leading(each).first(2) > older->series; });
        }
    }
    if (choices.empty() && !problem.spec.python_range.empty()) {
        throw Error(Code::unknown_version,
                    fmt::format("there is no Python {} that gpuenv can use ({})",
                                problem.spec.python_range.str(), wanted.where),
                    fmt::format("allow one of conda-forge's, from {} on", oldest_python.str()));
    }
    // The solver is left to say that the channel has no such Python.
    return choices.empty() ? Strings{wanted.value.empty() ? "3" : wanted.value.str()} : choices;
}

std::optional<Dotted> favourite_python(const Catalog& catalog, const recipe::Leaning& leaning) {
    if (!leaning.python.empty()) {
        return leaning.python;
    }
    return leaning.date ? std::optional(python_at(catalog, *leaning.date)) : std::nullopt;
}

std::optional<Dotted> own_time_python(const Catalog& catalog, const Lock& lock) {
    std::optional<Timestamp> oldest;
    const auto own_tag = "-cp" + replace_all(lock.python(), ".", "") + "-cp";
    for (const auto& pin : lock.pins) {
        const auto date = pin.is_direct() && !contains(pin.artifact.file, own_tag)
                              ? uploaded(catalog, pin.artifact)
                              : std::nullopt;
        oldest = date && (!oldest || date < oldest) ? date : oldest;
    }
    return oldest ? std::optional(python_at(catalog, *oldest)) : std::nullopt;
}

} // namespace gpuenv::resolve
