#include "driver/suspects.hpp"

#include "resolve/history.hpp"
#include "sources/pypi/name.hpp"

namespace gpuenv::driver {
namespace {

using probe::Lack;
using Grounds = Suspect::Grounds;

/// Each try of a wheel this large costs minutes, so it is tried only when the error names it.
constexpr std::uint64_t large_wheel = 200'000'000;
constexpr std::size_t most_nearby = 4;
/// So many wheels are listed in search of a module.
constexpr std::size_t most_listed = 60;
/// How far before the likely date a package may go, unless the error names it. Much older releases import
/// because they do not do the job yet.
constexpr Timestamp leeway = std::chrono::seconds(std::chrono::years(1)).count();
/// Packages that are released together are uploaded in any order.
constexpr Timestamp same_day = std::chrono::seconds(std::chrono::days(1)).count();

/// "sndfile" for that, and for libsndfile.so.1.
std::string library_stem(const std::string& name) {
    const auto stem = cut(name, ".").first;
    return std::string(stem.starts_with("lib") ? stem.substr(3) : stem);
}

class Evidence {
public:
    Evidence(const resolve::Catalog& catalog, const resolve::Problem& problem,
             const link::Environment& environment, const certify::Check& check)
        : catalog_(catalog), problem_(problem), environment_(environment), check_(check),
          names_(catalog.knowledge.python), subject_(environment.package(check.package)) {}

    std::vector<Suspect> suspects() {
        for (const auto& lack : check_.lacks) {
            const auto user = user_of(lack);
            if (!user) {
                continue;
            }
            if (const auto gone = names_.removed.find(std::string(cut(lack.name, ".").first));
                lack.kind == Lack::Kind::module && gone != names_.removed.end() && gone->second <= python()) {
                suspect_python(gone->second, *user);
            }
            if (const auto change = supply_for(lack, true)) {
                suspects_.push_back({lock::argument_of(*change), Grounds::named, {*change}, 0, *user});
            }
            if (const auto* holder = owner_of(lack.holder)) {
                suspect_holder(*holder, *user);
            }
        }
        if (check_.status == certify::Status::failed) {
            suspect_nearby();
        }
        return std::move(suspects_);
    }

    std::vector<lock::Repair> wishes() const {
        std::vector<lock::Repair> repairs;
        for (const auto& lack : check_.lacks) {
            const auto user = user_of(lack);
            const bool is_own = user && user->package == nullptr;
            const auto change = user ? supply_for(lack, is_own) : std::nullopt;
            if (change && (is_own || !does_without(*user->package, lack, *change))) {
                repairs.push_back(user->needs(
                    *change,
                    is_own ? "it imports " + lack.name
                    : lack.kind == Lack::Kind::compiler
                        ? lack.name + " compiles kernels while it runs"
                        : fmt::format("`{}` looks for the {} {}", check_.name,
                                      Lack::kind_names.at(static_cast<std::size_t>(lack.kind)), lack.name)));
            }
        }
        if (lacks_nvcc()) {
            repairs.push_back(User{subject_}.needs(lock::Compile{environment_.lock.cuda().first(2)},
                                                   check_.package + " compiles kernels while it runs"));
        }
        return repairs;
    }

private:
    /// No check shows this on a machine without a GPU. An nvcc that only NVIDIA's archives have is left to
    /// the recipe.
    bool lacks_nvcc() const {
        const auto cuda = environment_.lock.cuda();
        return subject_ != nullptr && subject_->facts.runs_nvcc && cuda.size() > 1 &&
               cuda >= catalog_.knowledge.building.nvcc.begin()->first &&
               !has(problem_.spec.exclude, "nvcc") && environment_.tree.open("bin/nvcc") == nullptr;
    }

    Dotted python() const { return Dotted::leading(environment_.lock.python()); }
    std::optional<Timestamp> date_of(const link::Package& package) const {
        return resolve::uploaded(catalog_, package.pin.artifact);
    }
    const link::Package* owner_of(const std::string& file) const {
        const auto* node = environment_.tree.find(file);
        return node != nullptr ? node->package : nullptr;
    }
    std::optional<Timestamp> date_of(User user) const {
        return user.package != nullptr ? date_of(*user.package) : std::nullopt;
    }
    std::optional<User> user_of(const Lack& lack) const {
        const auto* asker = owner_of(lack.asker);
        const auto* package = asker != nullptr && asker->is(Ecosystem::pypi) ? asker : subject_;
        const bool is_own =
            is_of_code(check_) && (lack.kind == Lack::Kind::module || lack.kind == Lack::Kind::name);
        return package != nullptr || is_own ? std::optional(User{package}) : std::nullopt;
    }

    std::string full_python() const {
        return environment_.lock.find(Ecosystem::conda, "python")->artifact.version;
    }

    /// Of the packages that the project names and that are not installed, the first whose wheel has a module.
    const pypi::Requirement* named_holder_of(const std::string& top) const {
        std::size_t listed = 0;
        for (const auto& each : problem_.spec.leaning.packages) {
            if (environment_.package(each.name) == nullptr && ++listed <= most_listed &&
                resolve::has_module(catalog_, problem_, full_python(), each, top)) {
                return &each;
            }
        }
        return nullptr;
    }

    /// What recipes/ knows to have a module, or a package that the project itself names and that has it.
    std::optional<pypi::Requirement> provider_of(const std::string& module, bool is_needed) const {
        const auto& [modules, earlier, images] = catalog_.knowledge.projects;
        const auto& leaning = problem_.spec.leaning;
        const std::string top(cut(module, ".").first);
        std::optional<pypi::Requirement> known;
        for (const auto& [name, requirement] : names_.modules) {
            known = (module + ".").starts_with(name + ".") ? requirement : known;
        }
        if (!is_needed) {
            return known;
        }
        if (const auto old = earlier.find(top);
            old != earlier.end() && leaning.date && leaning.date <= old->second.first) {
            known = old->second.second;
        } else if (modules.contains(top)) {
            known = modules.at(top);
        }
        const auto* named = leaning.find(known ? known->name : pypi::normal_name(top));
        if (named == nullptr && !known && is_of_code(check_)) {
            named = named_holder_of(top);
        }
        // An exact version is only preferred, which the solver sees to.
        return named == nullptr            ? known
               : named->specifiers.exact() ? pypi::Requirement{named->name, named->extras}
                                           : *named;
    }

    /// The package that has what is lacking, if its name is known. A name is never guessed.
    std::optional<lock::Change> supply_for(const Lack& lack, bool has_failed) const {
        const auto& knowledge = catalog_.knowledge;
        const auto bring = [&](const auto& table, const std::string& name) -> std::optional<lock::Change> {
            const auto found = table.find(name);
            if (found == table.end() || has(problem_.spec.exclude, found->second.name()) ||
                environment_.lock.find(Ecosystem::conda, found->second.name()) != nullptr) {
                return std::nullopt;
            }
            return lock::Bring{found->second};
        };
        if (lack.kind == Lack::Kind::module) {
            const auto found = provider_of(lack.name, has_failed);
            // A package that is there has merely lost a part, as a rule.
            const bool is_there =
                found && found->specifiers.empty() && environment_.package(found->name) != nullptr;
            return !found || is_there || has(problem_.spec.exclude, found->name)
                       ? std::nullopt
                       : std::optional<lock::Change>(lock::Add{*found});
        }
        if (lack.kind == Lack::Kind::compiler) {
            const auto cuda = environment_.lock.cuda().first(2);
            return cuda.size() > 1 ? std::optional<lock::Change>(lock::Compile{cuda}) : std::nullopt;
        }
        if (lack.kind != Lack::Kind::library) {
            return lack.kind == Lack::Kind::program ? bring(names_.programs, lack.name) : std::nullopt;
        }
        const auto stem = library_stem(lack.name);
        const auto name = contains(lack.name, ".so") ? lack.name : "lib" + stem + ".so";
        if (knowledge.cuda.library_of(name) != nullptr) {
            const auto& asked = problem_.spec.cuda.version;
            const auto cuda = environment_.lock.cuda().empty() ? asked : environment_.lock.cuda();
            const auto need = lock::need_named(name, cuda, knowledge.cuda);
            const bool is_wanted = has_failed || !asked.empty() || check_.code == Code::host_library;
            return is_wanted && need && environment_.named(need->soname).empty()
                       ? std::optional<lock::Change>(lock::Open{need->soname})
                       : std::nullopt;
        }
        for (const auto& [soname, match] : knowledge.system_libraries) {
            if (has_failed && library_stem(soname) == stem) {
                return bring(std::map{std::pair(stem, conda::MatchSpec::parse(match))}, stem);
            }
        }
        // Code that takes any of several series asks for each in turn, so only a failure brings one.
        const auto series = after(name, "lib").value_or(name);
        return bring(names_.libraries, has_failed && names_.libraries.contains(series) ? series : stem);
    }

    /// It has its own copy of the library, or it names the package under an extra.
    static bool does_without(const link::Package& user, const Lack& lack, const lock::Change& change) {
        if (const auto* add = std::get_if<lock::Add>(&change)) {
            const auto metadata = pypi::Metadata::parse(
                user.contents->read(join_path(base_name(user.layout.dist_info), "METADATA")));
            return std::ranges::count(metadata.requirements, add->requirement.name,
                                      &pypi::Requirement::name) > 0;
        }
        return lack.kind == Lack::Kind::library &&
               std::ranges::any_of(user.binaries, [&](const auto* binary) {
                   return base_name(binary->path).starts_with("lib" + library_stem(lack.name));
               });
    }

    void suspect_python(const Dotted& below, User user) {
        const auto& [wanted, where] = problem_.spec.python;
        Suspect suspect{.name = "Python", .user = user};
        for (const auto& [series, released] : resolve::python_series(catalog_)) {
            if (series < below) {
                suspect.changes.emplace_back(lock::OlderPython{series});
            }
        }
        if (wanted.size() > 1) {
            suspect.pin = {fmt::format("python: \"{}\"", wanted.str()), where};
        }
        suspects_.push_back(std::move(suspect));
    }

    /// A name is gone from a package that came out after its user, and not yet in one that came out before.
    void suspect_holder(const link::Package& holder, User user) {
        if (!holder.is(Ecosystem::pypi)) {
            suspect_python(python(), user);
            return;
        }
        const auto holder_date = date_of(holder);
        const auto user_date = date_of(user);
        if (&holder == user.package) {
            return;
        }
        // A project's code and its list of dependencies are changed at different times.
        if (user.package == nullptr) {
            suspect_newer(holder, user);
            suspect_older(holder, Grounds::named, std::nullopt, user);
            return;
        }
        const bool is_early = holder_date && holder_date < user_date;
        if (is_early) {
            suspect_newer(holder, user);
        } else {
            suspect_older(holder, Grounds::named, user_date, user);
        }
        suspect_older(*user.package, Grounds::asked, is_early ? holder_date : std::nullopt, user);
        if (is_early) {
            suspect_older(holder, Grounds::nearby, std::nullopt, user);
        }
    }

    /// With no name to go by: the packages of the traceback and their dependencies, first those that are
    /// newer than what they must work with.
    void suspect_nearby() {
        std::vector<const link::Package*> involved;
        for (const auto& file : check_.traceback) {
            add_once(involved, owner_of(file));
        }
        add_once(involved, subject_);
        std::erase_if(involved,
                      [](const auto* each) { return each == nullptr || !each->is(Ecosystem::pypi); });
        auto circle = involved;
        for (const auto& package : environment_.packages) {
            if (package.is(Ecosystem::pypi) && !package.is_provider() &&
                std::ranges::any_of(involved,
                                    [&](const auto* each) { return package.pin.is_wanted_by(each->pin); })) {
                add_once(circle, &package);
            }
        }
        std::stable_sort(
            circle.begin() + std::ssize(involved), circle.end(),
            [](const auto* a, const auto* b) { return a->pin.because.size() > b->pin.because.size(); });
        const auto limit = suspects_.size() + most_nearby;
        for (const auto* package : circle) {
            const auto* elder = eldest_beside(*package, involved);
            if (elder != nullptr && suspects_.size() < limit) {
                suspect_older(*package, Grounds::nearby, date_of(*elder), {elder});
            }
        }
        if (!involved.empty()) {
            suspect_older(*involved.front(), Grounds::nearby, std::nullopt, {involved.back()});
        }
    }

    /// Of those that need a package, or that the recipe pins beside it, the oldest; null if none is as old.
    const link::Package* eldest_beside(const link::Package& package,
                                       const std::vector<const link::Package*>& involved) const {
        const link::Package* eldest = nullptr;
        for (const auto& other : environment_.packages) {
            const bool is_user = has(involved, &other) && package.pin.is_wanted_by(other.pin);
            const bool is_pinned =
                has(involved, &package) && std::ranges::any_of(problem_.spec.packages, [&](const auto& line) {
                    return line.value.name == other.pin.artifact.name && line.value.specifiers.exact();
                });
            if (&other != &package && (is_user || is_pinned) &&
                date_of(other) <= date_of(eldest != nullptr ? *eldest : package)) {
                eldest = &other;
            }
        }
        return eldest;
    }

    std::vector<resolve::PastRelease> releases_of(const link::Package& package) const {
        const auto& artifact = package.pin.artifact;
        if (artifact.from<sources::FromIndex>() == nullptr || problem_.spec.hashes.contains(artifact.name)) {
            return {};
        }
        auto releases = resolve::past_releases(catalog_, problem_, full_python(), artifact.name);
        std::erase_if(releases, [&](const auto& release) {
            return (release.is_source && !artifact.is_source()) ||
                   (!release.fits_python && problem_.spec.python.value.size() > 1);
        });
        return releases;
    }

    /// The line of the recipe that rules a release out.
    std::optional<recipe::Located<std::string>> pin_against(const std::string& name,
                                                            const pypi::Version& version) const {
        const auto& spec = problem_.spec;
        auto lines = spec.packages;
        append(lines, spec.constraints);
        for (const auto& requirement : spec.overrides) {
            lines.push_back({requirement, "under `override`"});
        }
        for (const auto& [line, where] : lines) {
            if (line.name == name && !line.specifiers.contains(version)) {
                return {{line.str(), where}};
            }
        }
        return std::nullopt;
    }

    static lock::Hold hold(const std::string& name, const std::string& bound) {
        return {{name, {}, pypi::Specifiers::parse(bound)}};
    }

    /// The newest is tried first. A recipe that leans to a date then gets the oldest that will do.
    void suspect_newer(const link::Package& package, User user) {
        const auto& artifact = package.pin.artifact;
        const auto current = pypi::Version::parse(artifact.version).without_local();
        auto releases = releases_of(package);
        std::erase_if(releases,
                      [&](const auto& release) { return release.version.without_local() <= current; });
        if (releases.empty()) {
            return;
        }
        const bool leans = problem_.spec.leaning.date.has_value();
        Suspect suspect{artifact.name,
                        Grounds::asked,
                        {},
                        0,
                        user,
                        pin_against(artifact.name, (leans ? releases.back() : releases.front()).version)};
        std::ranges::reverse(releases);
        for (const auto& release :
             leans&& artifact.size < large_wheel ? releases : std::vector<resolve::PastRelease>()) {
            if (release.fits_python && (suspect.pin || !pin_against(artifact.name, release.version))) {
                suspect.guess = suspect.changes.size();
                suspect.changes.emplace_back(
                    hold(artifact.name, ">=" + release.version.without_local().str()));
            }
        }
        if (!leans && artifact.size < large_wheel) {
            suspect.changes.emplace_back(hold(artifact.name, ">" + current.str()));
        }
        suspects_.push_back(std::move(suspect));
    }

    /// Adds the older releases that the recipe allows, and apart from them those that it does not.
    void suspect_older(const link::Package& package, Grounds grounds, std::optional<Timestamp> likely,
                       User user) {
        const auto& artifact = package.pin.artifact;
        if (has(moved_back_, &package)) {
            return;
        }
        moved_back_.push_back(&package);
        const bool is_large = artifact.size >= large_wheel;
        const auto since = likely ? likely : date_of(package);
        Suspect free{artifact.name, grounds, {}, 0, user};
        auto pinned = free;
        auto newer = pypi::Version::parse(artifact.version);
        for (const auto& release : releases_of(package)) {
            const auto series = [](const pypi::Version& version) {
                return Dotted::leading(version.str()).first(2);
            };
            if (release.version.without_local() >= newer.without_local() ||
                (is_large && series(release.version) == series(newer))) {
                continue;
            }
            newer = release.version;
            const auto pin = pin_against(artifact.name, release.version);
            auto& suspect = pin ? pinned : free;
            suspect.pin = pin;
            const bool is_too_old = since && release.uploaded && *release.uploaded < *since - leeway &&
                                    suspect.changes.size() > suspect.guess;
            if (grounds == Grounds::named ? is_large && (pin || check_.status != certify::Status::failed)
                                          : is_large || is_too_old) {
                continue;
            }
            if (likely && suspect.guess == suspect.changes.size() && release.uploaded > *likely + same_day) {
                ++suspect.guess;
            } else if (!likely && grounds == Grounds::nearby) {
                suspect.guess = suspect.changes.size();
            }
            suspect.changes.emplace_back(hold(artifact.name, "<=" + release.version.without_local().str()));
        }
        for (auto* suspect : {&free, &pinned}) {
            if (!suspect->changes.empty() || suspect->pin) {
                suspects_.push_back(std::move(*suspect));
            }
        }
    }

    const resolve::Catalog& catalog_;
    const resolve::Problem& problem_;
    const link::Environment& environment_;
    const certify::Check& check_;
    const recipe::PythonNames& names_;
    const link::Package* subject_;
    std::vector<Suspect> suspects_;
    std::vector<const link::Package*> moved_back_;
};

} // namespace

lock::Repair User::needs(lock::Change change, std::string reason) const {
    return {std::move(change), package != nullptr ? package->pin.artifact.name : lock::Repair::project,
            package != nullptr ? package->pin.artifact.version : "", std::move(reason)};
}

bool is_of_code(const certify::Check& check) {
    return check.kind == "code";
}

bool is_mendable(const certify::Check& check) {
    return check.status == certify::Status::failed &&
           (check.code == Code::import_failed ||
            (check.code == Code::check_failed && check.kind == "first-use"));
}

std::vector<Suspect> find_suspects(const resolve::Catalog& catalog, const resolve::Problem& problem,
                                   const link::Environment& environment, const certify::Check& check) {
    return Evidence(catalog, problem, environment, check).suspects();
}

std::vector<lock::Repair> find_wishes(const resolve::Catalog& catalog, const resolve::Problem& problem,
                                      const link::Environment& environment, const certify::Check& check) {
    return Evidence(catalog, problem, environment, check).wishes();
}

} // namespace gpuenv::driver
