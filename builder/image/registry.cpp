#include "image/registry.hpp"

#include "support/json.hpp"
#include "support/scanner.hpp"

namespace gpuenv::image {
namespace {

/// The specification lets a registry refuse a larger one.
constexpr std::uint64_t largest_document = 4 << 20;
constexpr int upload_attempts = 3;
/// A registry is silent while it hashes a layer of gigabytes and moves it into its storage.
constexpr int commit_patience = 30;

/// A parameter of the bearer challenge in a WWW-Authenticate header, which may list other schemes too.
std::string parameter(std::string_view challenges, std::string_view name) {
    std::string scheme;
    for (Scanner scanner(challenges); !scanner.done(); scanner.accept(",")) {
        const auto names = words(lower(scanner.take_until("=,"))); // a key, a scheme, or both
        const bool has_value = scanner.accept("=");
        scanner.skip_spaces();
        const bool quoted = scanner.accept("\"");
        const auto value = scanner.take_until(quoted ? "\"" : ",");
        scanner.accept("\"");
        if (names.size() > (has_value ? 1U : 0U)) {
            scheme = names.front();
        }
        if (scheme == "bearer" && !names.empty() && names.back() == name) {
            return std::string(value);
        }
    }
    return {};
}

fetch::Url with_query(const fetch::Url& url, const std::string& query) {
    return url.resolve(url.str() + (contains(url.str(), "?") ? "&" : "?") + query);
}

bool succeeded(const fetch::Response& response) {
    return response.status / 100 == 2;
}

void check_digest(const std::string& stated, const Sha256& actual, const std::string& what) {
    if (stated.starts_with("sha256:") && stated != oci_digest(actual)) {
        throw Error(Code::checksum_mismatch,
                    fmt::format("the registry and gpuenv disagree on the digest of {}\nthe registry has "
                                "{}\nthe bytes give {}",
                                what, stated, oci_digest(actual)),
                    "try again; if it fails again, something on the way alters what passes");
    }
}

} // namespace

Registry::Registry(fetch::Client& client, Reference reference, Access access, Variables caller)
    : client_(client), reference_(std::move(reference)), access_(access), caller_(std::move(caller)) {}

void Registry::connect() {
    if (root_) {
        return;
    }
    const auto host = reference_.registry == docker_hub ? "registry-1.docker.io" : reference_.registry;
    const auto secure = fetch::Url::parse("https://" + host + "/v2/");
    // One on this machine seldom has a certificate. One that does answers plain HTTP with 400.
    root_ = secure.is_loopback() ? fetch::Url::parse("http://" + host + "/v2/") : secure;
    auto response = send({*root_});
    if (response->status == 400 && secure.is_loopback()) {
        root_ = secure;
        response = send({*root_});
    }
    // Some refuse this address to a token that is good for the repository.
    if (response->not_found() || (response->status == 401 && !authorization_.starts_with("Bearer"))) {
        throw refusal(*response, "reach");
    }
}

fetch::Url Registry::address(std::string_view path) {
    connect();
    return *root_ / reference_.repository / path;
}

std::unique_ptr<fetch::Response> Registry::send(fetch::Request request) {
    request.is_for_package = false;
    const bool at_home = request.url.origin() == root_->origin();
    for (bool renewed = false;; renewed = true) {
        std::unique_lock lock(mutex_);
        request.authorization = at_home ? authorization_ : "";
        lock.unlock();
        auto response = client_.open(request);
        if (response->status != 401 || renewed || response->url.origin() != root_->origin()) {
            return response;
        }
        lock.lock();
        if (authorization_ == request.authorization) { // else another thread has renewed it
            log_in(response->headers["www-authenticate"]);
        }
    }
}

void Registry::log_in(const std::string& challenge) {
    if (!std::exchange(looked_for_credentials_, true)) {
        credentials_ = find_credentials(reference_, caller_);
    }
    if (!parameter(challenge, "realm").empty()) {
        authorization_ = "Bearer " + get_token(challenge);
    } else if (credentials_) {
        authorization_ = credentials_->basic();
    }
}

std::string Registry::get_token(const std::string& challenge) {
    const auto realm = root_->resolve(parameter(challenge, "realm"));
    auto query =
        "scope=" + fetch::percent_encode(fmt::format("repository:{}:{}", reference_.repository,
                                                     access_ == Access::push ? "pull,push" : "pull"));
    if (const auto service = parameter(challenge, "service"); !service.empty()) {
        query += "&service=" + fetch::percent_encode(service);
    }
    fetch::Request request{with_query(realm, query)};
    if (credentials_ && credentials_->is_token) {
        request = {.url = realm,
                   .headers = {"Content-Type: application/x-www-form-urlencoded"},
                   .method = "POST",
                   .body = query + "&grant_type=refresh_token&client_id=gpuenv&refresh_token=" +
                           fetch::percent_encode(credentials_->secret)};
    } else if (credentials_) {
        request.authorization = credentials_->basic();
    }
    request.is_for_package = false;
    const auto response = client_.open(request);
    const auto answer =
        succeeded(*response) ? Json::parse(response->read_all(largest_document), nullptr, false) : Json();
    const auto token = string_at(answer, answer.contains("token") ? "token" : "access_token");
    if (token.empty() || std::ranges::any_of(token, is_space)) {
        throw refusal(*response, "log in for");
    }
    return token;
}

Error Registry::refusal(fetch::Response& response, std::string_view action) const {
    auto message =
        fmt::format("cannot {} {}\nthe registry answered {}", action, reference_.str(), response.status);
    if (auto body = Json::parse(response.read_all(largest_document), nullptr, false); body.is_object()) {
        for (const auto& error : body["errors"]) {
            message += ": " + string_at(error, "message");
        }
    }
    if (response.status == 401 || response.status == 403) {
        return {
            Code::registry_denied, message,
            fmt::format("{}; run `docker login {}`, and check the image's name",
                        credentials_ ? "its credentials were refused" : "no credentials were found for it",
                        reference_.registry)};
    }
    return {response.not_found() ? Code::not_found : Code::network, message,
            "check the registry's address, and the image's name and tag"};
}

std::string Registry::get_manifest(const std::string& name) {
    const auto response =
        send({address("manifests/" + name),
              {fmt::format("Accept: {}, {}, application/vnd.docker.distribution.manifest.list.v2+json, "
                           "application/vnd.docker.distribution.manifest.v2+json",
                           media::index, media::manifest)}});
    if (!succeeded(*response)) {
        throw refusal(*response, "pull");
    }
    auto text = response->read_all(largest_document);
    for (const auto& stated : {name, response->headers["docker-content-digest"]}) {
        check_digest(stated, Sha256::of(text), reference_.str());
    }
    return text;
}

std::string Registry::find_manifest(const std::string& name) {
    try {
        return get_manifest(name);
    } catch (const Error& error) {
        if (error.code() != Code::not_found && error.code() != Code::registry_denied) {
            throw;
        }
        return {};
    }
}

std::string Registry::get_small_blob(const Blob& blob) {
    const auto response = send({address("blobs/" + oci_digest(blob.digest))});
    return succeeded(*response) ? response->read_all(largest_document) : "";
}

std::unique_ptr<fetch::Download> Registry::get_blob(const Blob& blob, const fs::path& spool) {
    const auto send_or_refuse = [this](const fetch::Request& request) {
        auto response = send(request);
        if (!succeeded(*response) && !request.is_optional && (request.start == 0 || !request.may_use_range)) {
            throw refusal(*response, "pull a layer of");
        }
        return response;
    };
    const auto url = address("blobs/" + oci_digest(blob.digest));
    return std::make_unique<fetch::Download>(
        client_, fetch::Download::Source{url, blob.size, true, spool, send_or_refuse});
}

bool Registry::has_blob(const Blob& blob) {
    return succeeded(*send({.url = address("blobs/" + oci_digest(blob.digest)), .method = "HEAD"}));
}

void Registry::put_blob(const Blob& blob) {
    // A registry may keep part of an upload that failed, and then refuses the rest: each try starts anew.
    for (int attempt = 1;; ++attempt) {
        const auto started = send({.url = address("blobs/uploads/"), .method = "POST"});
        if (!succeeded(*started)) {
            throw refusal(*started, "push to");
        }
        const auto response =
            send({.url = with_query(started->url.resolve(started->headers["location"]),
                                    "digest=" + fetch::percent_encode(oci_digest(blob.digest))),
                  .headers = {"Content-Type: application/octet-stream"},
                  .method = "PUT",
                  .body_file = blob.file.string(),
                  .patience = commit_patience});
        if (succeeded(*response)) {
            check_digest(response->headers["docker-content-digest"], blob.digest, "a layer");
            return;
        }
        if (has_blob(blob)) {
            return;
        }
        if (attempt == upload_attempts || !has(std::array{400L, 404L, 416L}, response->status)) {
            throw refusal(*response, "push a layer to");
        }
    }
}

void Registry::put_manifest(const std::string& media_type, const std::string& text, const std::string& name) {
    const auto response = send({.url = address("manifests/" + name),
                                .headers = {"Content-Type: " + media_type},
                                .method = "PUT",
                                .body = text,
                                .patience = commit_patience});
    if (!succeeded(*response)) {
        throw refusal(*response, "push");
    }
    check_digest(response->headers["docker-content-digest"], Sha256::of(text), reference_.str());
}

} // namespace gpuenv::image
