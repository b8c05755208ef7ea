#include "pybuild/git.hpp"

#include "fetch/url.hpp"
#include "recipe/requirements_file.hpp"
#include "store/cache.hpp"

#include <fmt/format.h>

namespace gpuenv::pybuild {
namespace {

constexpr std::size_t commit_digits = 40;

} // namespace

Checkout check_out(const GitRequest& request) {
    const auto [written, asked] = recipe::split_revision(request.url);
    const auto revision = request.commit.empty() ? asked : request.commit;
    const auto shown = fetch::without_credentials(written);
    const auto root = request.cache / "git" / "v1";
    if (revision.size() == commit_digits && std::ranges::all_of(revision, is_alnum) &&
        path_exists(root / revision)) {
        store::mark_used(root / revision);
        return {root / revision, revision};
    }
    // A variable may hold all of it.
    const auto whole = fetch::expand(written, request.caller);
    auto repository = recipe::split_revision(whole.starts_with("git+") ? whole : "git+" + whole).first;
    const auto* mirror = request.mirrors.find(fetch::without_credentials(repository));
    repository = mirror != nullptr && !repository.starts_with("ssh:") ? fetch::without_credentials(repository)
                                                                      : repository;
    if (!any_glob_matches({"https://*", "ssh://*", "file://*", "http://127.0.0.1:*", "http://localhost:*"},
                          fetch::without_credentials(repository)) ||
        revision.starts_with('-')) {
        throw Error(Code::bad_recipe, fmt::format("git+{} is not an address that gpuenv clones", shown),
                    "write git+https://, git+ssh:// or git+file://, and then @REVISION if you want one");
    }
    if (request.offline && !(mirror != nullptr ? mirror->to : repository).starts_with("file:")) {
        throw Error(Code::offline,
                    fmt::format("{} is not in the cache, and --offline forbids cloning it", shown),
                    "run the command once without --offline");
    }
    if (!find_program("git", value_of(request.caller, "PATH"))) {
        throw Error(Code::bad_setting, fmt::format("cloning {} needs git, which is not on PATH", shown),
                    "install git");
    }

    const TempFolder staging(root / "partial", "");
    const auto clone = staging.path() / "clone";
    make_folders(clone);
    auto variables = request.caller;
    variables.emplace("GIT_TERMINAL_PROMPT", "0");
    Strings options{"git", "-c", "core.autocrlf=false"};
    Strings secrets{std::string(fetch::credentials_in(repository))};
    for (const auto& name : fetch::variables_in(written)) {
        secrets.push_back(contains(request.caller.at(name), "://") ? fetch::without_credentials(repository)
                                                                   : request.caller.at(name));
    }
    // git applies them to submodules too.
    for (const auto& [from, to] : request.mirrors.all()) {
        append(options, {"-c", fmt::format("url.{}.insteadOf={}", replace_all(to, "=", "%3D"), from)});
        secrets.push_back(replace_all(fetch::credentials_in(to), "=", "%3D"));
    }
    const auto git = [&](Strings arguments, bool required = true) {
        arguments.insert(arguments.begin(), options.begin(), options.end());
        const auto finished = run_to_end({arguments, variables, clone});
        if (finished.status != 0 && required) {
            std::string errors(trim(finished.errors));
            for (const auto& secret : secrets) {
                errors = replace_all(errors, secret, "...");
            }
            throw Error(Code::git_failed,
                        fmt::format("cannot check out {} of {}\n{}", revision.empty() ? "HEAD" : revision,
                                    shown, errors),
                        "check the address and the revision with `git clone`");
        }
        return finished.status == 0 ? std::string(trim(finished.output)) : "";
    };
    git({"clone", "-q", "--no-checkout", "--no-hardlinks", "--", repository, "."});
    auto commit = git({"rev-parse", "--verify", (revision.empty() ? "HEAD" : revision) + "^{commit}"}, false);
    if (commit.empty()) { // another branch, or a reference such as refs/pull/1/head
        git({"fetch", "-q", "origin", revision});
        commit = git({"rev-parse", "--verify", "FETCH_HEAD^{commit}"});
    }
    if (!path_exists(root / commit)) {
        git({"checkout", "-q", "--detach", commit});
        git({"submodule", "-q", "update", "--init", "--recursive"});
        git({"remote", "set-url", "origin", shown});
        fs::remove_all(clone / ".git/logs"); // they name the address with its credentials
        swap_into_place(clone, root / commit);
    }
    return {root / commit, commit};
}

} // namespace gpuenv::pybuild
