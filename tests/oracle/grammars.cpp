#include "oracle/commands.hpp"
#include "sources/conda/match_spec.hpp"
#include "sources/pypi/requirement.hpp"
#include "sources/pypi/tags.hpp"

namespace gpuenv::oracle {
namespace {

template <class Version>
Json compare(const Json& request) {
    const auto order =
        Version::parse(string_at(request, "left")) <=> Version::parse(string_at(request, "right"));
    return std::is_lt(order) ? -1 : std::is_gt(order) ? 1 : 0;
}

/// Those of the request's versions that pass.
template <class Version, class Test>
Json passing(const Json& request, Test test) {
    auto versions = request.at("versions").get<Strings>();
    std::erase_if(versions, [&](const std::string& text) { return !test(Version::parse(text)); });
    return versions;
}

Json version(const Json& request) {
    const auto parsed = pypi::Version::parse(string_at(request, "text"));
    return {{"normal", parsed.str()}, {"prerelease", parsed.is_prerelease()}};
}

Json specifiers(const Json& request) {
    const auto parsed = pypi::Specifiers::parse(string_at(request, "text"));
    return passing<pypi::Version>(request, [&](const auto& each) { return parsed.contains(each); });
}

Json marker(const Json& request) {
    const auto parsed = pypi::Marker::parse(string_at(request, "text"));
    return {{"holds",
             parsed.holds(pypi::environment_for(string_at(request, "python")), string_at(request, "extra"))},
            {"text", parsed.str()}};
}

Json requirement(const Json& request) {
    const auto parsed = pypi::Requirement::parse(string_at(request, "text"));
    return {{"name", parsed.name},
            {"extras", parsed.extras},
            {"specifiers", parsed.specifiers.str()},
            {"url", parsed.url},
            {"marker", parsed.marker.str()}};
}

Json tags(const Json& request) {
    return pypi::Tags(Dotted::parse(string_at(request, "python")), Dotted::parse(string_at(request, "glibc")),
                      platform::named(request.value("platform", "linux-x86_64")))
        .all();
}

Json file_name(const Json& request) {
    const auto name = pypi::FileName::parse(string_at(request, "file"), string_at(request, "project"));
    return name ? Json{{"version", name->version.str()}, {"build", name->build}, {"tags", name->tags}}
                : Json();
}

Json match_spec(const Json& request) {
    const auto spec = conda::MatchSpec::parse(string_at(request, "text"));
    const auto build = string_at(request, "build");
    return passing<conda::Version>(request, [&](const auto& each) { return spec.matches(each, build); });
}

/// The exit status of each code.
Json codes(const Json& /*request*/) {
    Json all;
    for (const auto& name : code_names()) {
        all[name] = static_cast<int>(fault_of(code_named(name)));
    }
    all.erase("");
    return all;
}

} // namespace

Commands grammar_commands() {
    return {{"codes", codes},
            {"compare", compare<pypi::Version>},
            {"conda-compare", compare<conda::Version>},
            {"file-name", file_name},
            {"marker", marker},
            {"match-spec", match_spec},
            {"requirement", requirement},
            {"specifiers", specifiers},
            {"tags", tags},
            {"version", version}};
}

} // namespace gpuenv::oracle
