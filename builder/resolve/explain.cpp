#include "resolve/explain.hpp"

#include <map>
#include <set>

namespace gpuenv::resolve {
namespace {

/// For a package whose every release fails in its own words, the newest few say enough.
constexpr std::size_t most_lines_a_package = 4;

/// The same statement about several releases, made once.
std::vector<OwnedRule> merged(const std::vector<OwnedRule>& rules) {
    std::vector<OwnedRule> result;
    for (const auto& entry : rules) {
        const auto same = std::ranges::find_if(result, [&](const OwnedRule& known) {
            return known.owner == entry.owner && known.rule.other == entry.rule.other &&
                   known.rule.reason.text == entry.rule.reason.text;
        });
        if (same == result.end()) {
            result.push_back(entry);
        } else {
            same->rule.when = same->rule.when | entry.rule.when;
        }
    }
    return result;
}

class Telling {
public:
    explicit Telling(std::vector<OwnedRule> rules) : rules_(std::move(rules)) {
        // A rule about many unusable releases is told only for those that something asked for.
        std::map<const Package*, CandidateSet> asked;
        for (const auto& [owner, rule] : rules_) {
            if (rule.other != nullptr && !rule.allowed.allows_absence()) {
                if (const auto [at, added] = asked.emplace(rule.other, rule.allowed); !added) {
                    at->second = at->second | rule.allowed;
                }
            }
        }
        for (auto& [owner, rule] : rules_) {
            if (asked.contains(owner) && rule.when.meets(asked[owner])) {
                rule.when = rule.when & asked[owner];
            }
        }
        rules_ = merged(rules_);
    }

    static std::string sentence(const OwnedRule& entry) {
        const auto& reason = entry.rule.reason;
        const auto [head, evidence] = cut(reason.text, "\n");
        const auto where =
            reason.where.empty() || contains(head, reason.where) ? "" : " (" + reason.where + ")";
        return fmt::format("{} {}{}{}{}", entry.owner->describe(entry.rule.when), head, where,
                           evidence.empty() ? "" : "\n", evidence);
    }

    void visit(const Package* package) {
        if (!visited_.insert(package).second) {
            return;
        }
        std::size_t told = 0;
        for (const auto& entry : rules_) {
            if (entry.owner != package ||
                (entry.rule.reason.where.empty() && !entry.rule.reason.text.empty() &&
                 ++told > most_lines_a_package)) {
                continue;
            }
            if (!entry.rule.reason.text.empty()) {
                order.push_back(&entry);
            }
            if (entry.rule.other != nullptr && !entry.rule.allowed.allows_absence()) {
                visit(entry.rule.other);
            }
        }
        if (told > most_lines_a_package) {
            abridged.push_back(package->name());
        }
    }

    std::vector<const OwnedRule*> order;
    Strings abridged;

private:
    std::vector<OwnedRule> rules_;
    std::set<const Package*> visited_;
};

bool is_dead_end(const Rule& rule) {
    return rule.other == nullptr || rule.allowed.empty();
}

/// The slots that several packages want filled differently.
Strings contested_slots(const std::vector<const OwnedRule*>& told) {
    Strings names;
    for (const auto* a : told) {
        for (const auto* b : told) {
            if (a->rule.reason.code == Code::library_conflict && a->rule.other == b->rule.other &&
                a->owner != b->owner && !a->rule.allowed.meets(b->rule.allowed)) {
                add_once(names, a->rule.other->name());
            }
        }
    }
    return names;
}

/// The rule that the finding takes its code and hint from: a real obstacle before a missing wheel.
const Reason* main_cause(const std::vector<const OwnedRule*>& told, bool contested) {
    const auto rank = [&](const OwnedRule* entry) {
        const auto& code = entry->rule.reason.code;
        if (code == Code::library_conflict) {
            return contested ? 0 : 4;
        }
        return code == Code::none ? (entry->rule.reason.hint.empty() ? 4 : 3)
               : code == Code::no_wheel || code == Code::unsupported ? 2
                                                                     : 1;
    };
    const auto best = std::ranges::min_element(told, {}, rank);
    return best == told.end() || rank(*best) == 4 ? nullptr : &(*best)->rule.reason;
}

} // namespace

Refusal explain(const Package& root, const std::vector<OwnedRule>& rules) {
    Refusal refusal;
    for (const auto& [owner, rule] : rules) {
        add_once(refusal.codes, rule.reason.code);
        add_once(refusal.packages, owner->project());
        if (rule.other != nullptr) {
            add_once(refusal.packages, rule.other->project());
        }
        if (owner == &root) {
            add_once(refusal.places, rule.reason.where);
        } else if (!rule.reason.missing.empty()) {
            add_once(refusal.missing, rule.reason.missing);
        }
    }

    Telling telling(rules);
    telling.visit(&root);
    const auto& told = telling.order;
    auto& asked = refusal.asked;
    auto& lines = refusal.lines;
    for (const auto* entry : told) {
        const auto& reason = entry->rule.reason;
        refusal.blames_python |= reason.blames_python;
        if (entry->owner == &root && reason.edge) {
            add_once(asked, reason.edge->what);
        }
        add_once(lines, replace_all(Telling::sentence(*entry), "\n", "\n  "));
    }
    const auto contested = contested_slots(told);
    if (!contested.empty()) {
        lines.push_back("an environment can hold only one " + prose_list(contested, "and one"));
    }
    if (!telling.abridged.empty()) {
        lines.push_back(fmt::format("the other releases of {} fare no better", prose_list(telling.abridged)));
    }

    auto& finding = refusal.finding;
    const auto* cause = main_cause(told, !contested.empty());
    finding = {Severity::error,
               cause != nullptr && cause->code != Code::none ? cause->code : Code::conflict,
               {},
               cause != nullptr ? cause->file : "",
               cause != nullptr ? cause->hint : ""};
    if (!told.empty() && lines.size() <= 2 && asked.size() == 1 && is_dead_end(told.back()->rule)) {
        finding.message = Telling::sentence(*told.back()) + (lines.size() == 2 ? "\n" + lines.front() : "");
    } else {
        finding.message = fmt::format("{} cannot be installed{}\n{}", prose_list(asked),
                                      asked.size() > 1 ? " together" : "", join(lines, "\n"));
    }
    return refusal;
}

} // namespace gpuenv::resolve
