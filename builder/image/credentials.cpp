#include "image/credentials.hpp"

#include "support/encoding.hpp"
#include "support/json.hpp"

#include <openssl/evp.h>

namespace gpuenv::image {
namespace {

/// The name under which Docker has always kept its own registry's credentials.
const std::string docker_hub_key = "https://index.docker.io/v1/";

std::string base64(int (*convert)(unsigned char*, const unsigned char*, int), const std::string& text) {
    std::string result(2 * text.size() + 5, '\0');
    convert(reinterpret_cast<unsigned char*>(result.data()),
            reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
    result.resize(result.find('\0'));
    return result;
}

std::string registry_of_key(std::string_view key) {
    const auto host = cut(contains(key, "://") ? cut(key, "://").second : key, "/").first;
    return host == "index.docker.io" || host == "registry-1.docker.io" ? docker_hub : lower(host);
}

/// podman's keys may name a namespace, and the longest that holds the repository counts. Docker ignores a
/// key's path, so any other is a last resort.
std::size_t nearness(std::string_view key, const std::string& repository) {
    const std::string path(contains(key, "://") ? "" : cut(key, "/").second);
    return path.empty() || (repository + "/").starts_with(path + "/") ? path.size() + 1 : 0;
}

std::optional<Credentials> ask_helper(const std::string& helper, const std::string& registry,
                                      const Variables& caller) {
    const auto name = "docker-credential-" + helper;
    const auto program = find_program(name, value_of(caller, "PATH"));
    if (!program) {
        throw Error(Code::bad_setting,
                    fmt::format("Docker's configuration names {}, which is not on PATH", name),
                    "install it, or take `credsStore` or `credHelpers` out of ~/.docker/config.json");
    }
    const auto finished = run_to_end({{"/bin/sh", "-c", R"(printf %s "$1" | "$0" get)", program->string(),
                                       registry == docker_hub ? docker_hub_key : registry},
                                      caller});
    if (finished.status != 0 && contains(lower(finished.output + finished.errors), "credentials not found")) {
        return std::nullopt;
    }
    // Its output is not quoted, since that may hold the secret.
    const auto answer = Json::parse(finished.output, nullptr, false);
    if (finished.status != 0 || !answer.is_object()) {
        throw Error(Code::bad_setting,
                    fmt::format("{} gave no credentials (status {})", name, finished.status),
                    fmt::format("run `echo {} | {} get` to see why", registry, name));
    }
    const auto user = string_at(answer, "Username");
    const auto secret = string_at(answer, "Secret");
    // Some helpers say in this way that they have none.
    return secret.empty() ? std::nullopt : std::optional(Credentials{user, secret, user == "<token>"});
}

std::optional<Credentials> stored_in(const Json& entry) {
    if (const auto token = string_at(entry, "identitytoken"); !token.empty()) {
        return Credentials{{}, token, true};
    }
    if (const auto pair = base64(EVP_DecodeBlock, string_at(entry, "auth")); !pair.empty()) {
        const auto [user, secret] = cut(pair, ":");
        return Credentials{std::string(user), std::string(secret)};
    }
    const auto user = string_at(entry, "username");
    return user.empty() ? std::nullopt : std::optional(Credentials{user, string_at(entry, "password")});
}

std::optional<Credentials> find_in(const std::string& file, const Reference& image, const Variables& caller) {
    const auto& registry = image.registry;
    const auto text = try_read_file(file);
    if (!text || trim(*text).empty()) {
        return std::nullopt;
    }
    auto config = Json::parse(decode_text(*text), nullptr, false);
    if (!config.is_object()) {
        throw Error(Code::bad_setting, fmt::format("{} is not a JSON object", file),
                    "mend it, or remove it and log in again");
    }
    auto helper = string_at(config, "credsStore");
    for (const auto& [key, name] : config["credHelpers"].items()) {
        if (registry_of_key(key) == registry && name.is_string()) {
            helper = name;
        }
    }
    if (auto found = helper.empty() ? std::nullopt : ask_helper(helper, registry, caller)) {
        return found;
    }
    std::map<std::size_t, Credentials> stored;
    for (const auto& [key, entry] : config["auths"].items()) {
        if (const auto found = registry_of_key(key) == registry ? stored_in(entry) : std::nullopt) {
            stored.emplace(nearness(key, image.repository), *found);
        }
    }
    return stored.empty() ? std::nullopt : std::optional(stored.rbegin()->second);
}

} // namespace

std::string Credentials::basic() const {
    return "Basic " + base64(EVP_EncodeBlock, user + ":" + secret);
}

std::optional<Credentials> find_credentials(const Reference& image, const Variables& caller) {
    const auto below = [&](const char* name, const char* path) {
        return value_of(caller, name).empty() ? "" : value_of(caller, name) + path;
    };
    const auto docker = below("DOCKER_CONFIG", "/config.json");
    for (const auto& file : {value_of(caller, "REGISTRY_AUTH_FILE"),
                             docker.empty() ? below("HOME", "/.docker/config.json") : docker,
                             below("XDG_RUNTIME_DIR", "/containers/auth.json"),
                             below("XDG_CONFIG_HOME", "/containers/auth.json"),
                             below("HOME", "/.config/containers/auth.json")}) {
        if (auto found = find_in(file, image, caller)) {
            return found;
        }
    }
    return std::nullopt;
}

} // namespace gpuenv::image
