#pragma once

#include "fetch/connections.hpp"
#include "fetch/session.hpp"
#include "support/files.hpp"
#include "support/progress.hpp"

#include <mutex>

namespace gpuenv::fetch {

/// A response whose body survives a cut connection: the rest is asked for and the reader sees one
/// unbroken stream.
class Response : public Stream {
public:
    long status = 0;
    bool is_part = false; ///< the server has honoured `start` and `end`
    Url url;              ///< after redirects
    std::map<std::string, std::string> headers;

    explicit Response(Url address) : url(std::move(address)) {}

    bool not_found() const { return status == 404 || status == 410; }
    /// Throws unless the status is 200 or 206.
    void require_success() const;
};

/// HTTP with redirects, retries and resume, safe to share between threads. `file:` addresses are
/// answered from the disk, also when offline.
class Client {
public:
    Client(Settings settings, Progress& progress) : settings_(std::move(settings)), progress_(progress) {}

    bool offline() const { return settings_.offline; }
    const Mirrors& mirrors() const { return settings_.mirrors; }
    Connections& connections() { return connections_; }
    void trust(const std::string& host);
    /// Waits for the headers. Any status that retrying cannot change is the caller's to judge.
    std::unique_ptr<Response> open(const Request& request);

private:
    friend class HttpResponse;
    bool trusts(const Request& request);
    std::unique_ptr<Session> borrow_session();
    void return_session(std::unique_ptr<Session> session);

    Settings settings_;
    Progress& progress_;
    std::mutex mutex_;
    std::shared_ptr<Authorities> authorities_;
    std::shared_ptr<HostNames> names_;
    std::vector<std::unique_ptr<Session>> idle_;
    Connections connections_;
};

} // namespace gpuenv::fetch
