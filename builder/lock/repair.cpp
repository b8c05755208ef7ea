#include "lock/repair.hpp"

#include <fmt/format.h>

namespace gpuenv::lock {

std::string argument_of(const Change& change) {
    struct Argument {
        std::string operator()(const Hold& hold) const { return hold.bound.str(); }
        std::string operator()(const OlderPython& python) const { return python.series.str(); }
        std::string operator()(const Add& add) const { return add.requirement.str(); }
        std::string operator()(const Bring& bring) const { return bring.match.str(); }
        std::string operator()(const Open& open) const { return open.soname; }
        std::string operator()(const Compile& compile) const { return "nvcc " + compile.cuda.str(); }
    };
    return std::visit(Argument(), change);
}

Change parse_change(std::string_view name, const std::string& argument) {
    return name == "hold"     ? Change(Hold{pypi::Requirement::parse(argument)})
           : name == "python" ? Change(OlderPython{Dotted::parse(argument)})
           : name == "add"    ? Change(Add{pypi::Requirement::parse(argument)})
           : name == "bring"  ? Change(Bring{conda::MatchSpec::parse(argument)})
           : name == "open"   ? Change(Open{argument})
                              : Change(Compile{Dotted::parse(cut(argument, " ").second)});
}

std::string describe(const Change& change) {
    static const Strings phrases{"kept {}",  "kept Python at {} or older",
                                 "added {}", "brought {} from conda-forge",
                                 "added {}", "added {} and a C++ compiler"};
    return replace_all(phrases.at(change.index()), "{}", argument_of(change));
}

Finding Repair::finding(Severity severity) const {
    const bool moves = std::holds_alternative<Hold>(change) || std::holds_alternative<OlderPython>(change);
    return {severity, moves ? Code::drift_repaired : Code::undeclared_added,
            fmt::format("{} for {}\n{}", describe(change), user(), reason)};
}

void add_repair(const Repair& repair, std::vector<Repair>& repairs, std::size_t& old) {
    const auto held_by = [](const Repair& each) {
        const auto* hold = std::get_if<Hold>(&each.change);
        return hold != nullptr && each.is_for_project() ? hold->bound.name : "";
    };
    const auto end = repairs.begin() + static_cast<std::ptrdiff_t>(old);
    if (const auto outlived = std::ranges::find(repairs.begin(), end, held_by(repair), held_by);
        outlived != end && !held_by(repair).empty()) {
        repairs.erase(outlived);
        --old;
    }
    repairs.push_back(repair);
}

} // namespace gpuenv::lock
