#include "fetch/client.hpp"

#include "fetch/authorities.hpp"
#include "fetch/host_names.hpp"
#include "support/json.hpp"
#include "support/timestamp.hpp"

#include <curl/curl.h>

#include <thread>

namespace gpuenv::fetch {
namespace {

constexpr int max_redirects = 10;
constexpr Timestamp longest_retry_after = 120;

bool is_redirect(long status) {
    return status == 301 || status == 302 || status == 303 || status == 307 || status == 308;
}

bool is_passing(long status) {
    return status == 0 || status == 408 || status == 429 || (status >= 500 && status != 501);
}

std::chrono::seconds retry_after(const std::string& header) {
    if (header.empty()) {
        return {};
    }
    const auto seconds = parse_number(header);
    const Timestamp wait =
        seconds ? static_cast<Timestamp>(*seconds) : curl_getdate(header.c_str(), nullptr) - now();
    return std::chrono::seconds(std::clamp<Timestamp>(wait, 0, longest_retry_after));
}

/// What a server says of a refusal, such as that a quota is spent. A page for browsers is left out.
std::string explanation(Session& session) {
    constexpr std::size_t longest = 400;
    std::string text;
    for (auto chunk = session.next(); !chunk.empty() && text.size() < 10 * longest; chunk = session.next()) {
        text += chunk;
    }
    if (auto body = Json::parse(text, nullptr, false); body.is_object()) {
        text = string_at(body["errors"].is_array() && !body["errors"].empty() ? body["errors"][0] : body,
                         "message");
    } else if (!session.header("content-type").starts_with("text/plain")) {
        text.clear();
    }
    return trim(text).empty() ? "" : ": " + abridge(std::string(trim(text)), longest);
}

class FileResponse final : public Response {
public:
    explicit FileResponse(const Url& address) : Response(address) {
        fs::path path = address.file_path();
        std::error_code ignored;
        if (fs::is_directory(path, ignored)) {
            path /= "index.html";
        }
        status = fs::is_regular_file(path, ignored) ? 200 : 404;
        if (status == 200) {
            file_.emplace(path);
        }
    }

    std::string_view next() override { return file_ ? file_->next() : ""; }

private:
    std::optional<FileStream> file_;
};

} // namespace

class HttpResponse final : public Response {
public:
    HttpResponse(Client& client, Request request)
        : Response(request.url), client_(client), request_(std::move(request)),
          session_(client.borrow_session()) {
        auto first = request_;
        if ((first.start != 0 || first.end != 0) && first.may_use_range) {
            first.range = range_from(first.start);
        }
        url = connect(first);
        status = session_->status();
        delivered_ = first.start;
        is_part = first.range != request_.range && status == 206 &&
                  session_->header("content-range").starts_with(fmt::format("bytes {}-", first.start));
        status = is_part ? 200 : status;
        to_skip_ = is_part ? 0 : first.start;
        for (const auto* name :
             {"age", "cache-control", "content-encoding", "content-length", "content-range", "content-type",
              "docker-content-digest", "etag", "last-modified", "location", "www-authenticate"}) {
            headers[name] = session_->header(name);
        }
    }

    ~HttpResponse() override { client_.return_session(std::move(session_)); }

    std::string_view next() override {
        for (;;) {
            auto chunk = session_->next();
            if (chunk.empty()) {
                if (session_->failure().empty()) {
                    return {};
                }
                resume();
                continue;
            }
            const auto repeated = std::min<std::uint64_t>(to_skip_, chunk.size());
            to_skip_ -= repeated;
            chunk.remove_prefix(repeated);
            if (!chunk.empty()) {
                delivered_ += chunk.size();
                failures_ = 0;
                return chunk;
            }
        }
    }

private:
    std::string range_from(std::uint64_t start) const {
        const bool ends = request_.end != 0 && (status == 0 || is_part);
        return fmt::format("{}-{}", start, ends ? std::to_string(request_.end - 1) : "");
    }

    /// Follows redirects and waits out passing faults. Returns the address that answered.
    Url connect(Request request) {
        for (int redirects = 0;;) {
            const bool is_trusted = client_.trusts(request);
            if (request.url.str().starts_with("http:") && !request.url.is_loopback() && !is_trusted) {
                throw Error(Code::bad_setting, fmt::format("{} is not an https address", request.url.shown()),
                            request.is_for_package
                                ? fmt::format("use https, or trust the host as for pip: PIP_TRUSTED_HOST={}",
                                              request.url.host())
                                : "use https");
            }
            session_->start(request, is_trusted);
            const long answer = session_->status();
            if (is_redirect(answer) && !session_->header("location").empty()) {
                if (++redirects > max_redirects) {
                    throw failure("it redirects without end");
                }
                const auto target = request.url.resolve(session_->header("location"));
                if (target.origin() != request.url.origin()) {
                    request.authorization.clear();
                    if (request.method == "POST") {
                        request.body.clear(); // a login's form holds its secret
                    }
                }
                if (answer == 303 && request.method != "HEAD") {
                    request.method = "GET";
                }
                request.url = target;
            } else if (is_passing(answer) && !request.is_optional) {
                back_off(answer == 0
                             ? session_->failure()
                             : fmt::format("the server answered {}{}", answer, explanation(*session_)));
            } else {
                return request.url;
            }
        }
    }

    void back_off(const std::string& cause) {
        const auto& settings = client_.settings_;
        if (session_->failure_is_final() || request_.is_optional) {
            throw failure(cause);
        }
        if (++failures_ >= settings.attempts) {
            throw failure(fmt::format("{} (tried {} times)", cause, failures_));
        }
        client_.progress_.detail(fmt::format("Retrying {}: {}", request_.url.shown(), cause));
        std::this_thread::sleep_for(std::max<std::chrono::milliseconds>(
            settings.first_backoff * (1 << (failures_ - 1)), retry_after(session_->header("retry-after"))));
    }

    /// Where a range cannot be used or is ignored, the body comes again and what we have is skipped.
    void resume() {
        back_off(
            fmt::format("the download was cut after {}: {}", format_bytes(delivered_), session_->failure()));
        auto request = request_;
        const bool ranged = request.range.empty() && request.may_use_range &&
                            headers["content-encoding"].empty() && delivered_ > 0;
        if (ranged) {
            request.range = range_from(delivered_);
        }
        connect(request);
        const bool continues =
            ranged && session_->status() == 206 &&
            session_->header("content-range").starts_with(fmt::format("bytes {}-", delivered_));
        if (!continues && session_->status() != status) {
            throw failure(
                fmt::format("the download was cut, and then the server answered {}", session_->status()));
        }
        const auto* validator = headers["etag"].empty() ? "last-modified" : "etag";
        if (const auto mark = session_->header(validator);
            !mark.empty() && !headers[validator].empty() && mark != headers[validator]) {
            throw failure("the file changed on the server during the download");
        }
        to_skip_ = continues ? 0 : delivered_;
    }

    Error failure(const std::string& cause) const {
        return {Code::network, fmt::format("cannot fetch {}\n{}", request_.url.shown(), cause),
                contains(cause, "certificate")
                    ? "set pip's `cert`, or SSL_CERT_FILE, to a bundle that holds your network's authority"
                    : "check the connection and any proxy or mirror, then run the command again; finished "
                      "downloads are kept"};
    }

    Client& client_;
    Request request_;
    std::unique_ptr<Session> session_;
    std::uint64_t delivered_ = 0;
    std::uint64_t to_skip_ = 0;
    int failures_ = 0;
};

void Response::require_success() const {
    if (status == 200 || status == 206) {
        return;
    }
    const bool refused = status == 401 || status == 403;
    throw Error(
        not_found() ? Code::not_found : Code::network,
        fmt::format("cannot fetch {}\nthe server answered {}{}", url.shown(), status,
                    not_found() ? " (not found)"
                    : refused   ? " (access refused)"
                                : ""),
        refused
            ? "put credentials for this host in ~/.netrc or in the index's URL"
            : "check the mirror's address; if the file was withdrawn, run `gpuenv lock RECIPE --upgrade`");
}

std::unique_ptr<Response> Client::open(const Request& request) {
    auto sent = request;
    sent.url = request.is_for_package ? mirrors().apply(request.url) : request.url;
    if (sent.url.is_file()) {
        return std::make_unique<FileResponse>(sent.url);
    }
    if (settings_.offline) {
        throw Error(
            Code::offline,
            fmt::format("{} is not in the cache, and --offline forbids fetching it", sent.url.shown()),
            "run the command once without --offline");
    }
    return std::make_unique<HttpResponse>(*this, std::move(sent));
}

void Client::trust(const std::string& host) {
    const std::scoped_lock lock(mutex_);
    add_once(settings_.trusted_hosts, host);
}

bool Client::trusts(const Request& request) {
    const auto origin = request.url.origin();
    const auto host = request.url.host();
    const std::string place(cut(origin, "://").second);
    const auto with_port = place != host ? place : place + (origin.starts_with("https:") ? ":443" : ":80");
    const std::scoped_lock lock(mutex_);
    return request.is_for_package && std::ranges::any_of(settings_.trusted_hosts, [&](const auto& trusted) {
               return lower(trusted) == host || lower(trusted) == with_port;
           });
}

std::unique_ptr<Session> Client::borrow_session() {
    const std::scoped_lock lock(mutex_);
    if (!authorities_) {
        authorities_ = std::make_shared<Authorities>(settings_);
        names_ = std::make_shared<HostNames>();
    }
    if (idle_.empty()) {
        return std::make_unique<Session>(settings_, authorities_, names_);
    }
    auto session = std::move(idle_.back());
    idle_.pop_back();
    return session;
}

void Client::return_session(std::unique_ptr<Session> session) {
    session->stop();
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(session));
}

} // namespace gpuenv::fetch
