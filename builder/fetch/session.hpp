#pragma once

#include "common/text.hpp"
#include "fetch/mirrors.hpp"

#include <chrono>
#include <map>
#include <memory>

namespace gpuenv::fetch {

class Authorities;
class HostNames;

struct Settings {
    bool offline = false;
    std::string ca_file; ///< empty: the system's store
    std::string ca_folder;
    std::string netrc = {}; ///< empty: ~/.netrc
    /// Bundles that count beside `ca_file`, and the folder in which one is made of them all.
    Strings more_ca_files = {};
    std::string bundle_folder = {};
    std::string client_certificate = {};
    std::string proxy = {}; ///< empty: as libcurl's variables say
    Mirrors mirrors = {};
    /// Each `HOST` or `HOST:PORT`. These may use plain http, and their certificates are not checked.
    Strings trusted_hosts = {};
    int attempts = 5; ///< in a row without receiving a byte
    std::chrono::milliseconds first_backoff{250};
    std::chrono::seconds stall_limit{60};
};

struct Request {
    Url url;
    Strings headers = {};
    /// "0-99" or "100-". The server may ignore it, which the status tells.
    std::string range = {};
    /// For documents. An archive is asked for as it lies, so that byte offsets stay meaningful.
    bool allow_compression = false;
    std::string method = "GET";
    std::string body = {};
    std::string body_file = {}; ///< sent in place of `body`
    /// The value of the header, which a redirect to another origin goes without.
    std::string authorization = {};
    /// The body is delivered from this byte on, whether or not the server honours ranges.
    std::uint64_t start = 0;
    std::uint64_t end = 0; ///< if it is not 0, a server that honours ranges stops before this byte
    bool may_use_range = true;
    bool is_optional = false; ///< it is not sent again, whatever the answer
    /// Mirrors, and what comes from pip's settings, are for packages and not for registries.
    bool is_for_package = true;
    /// How many times longer than usual the server may be silent.
    int patience = 1;
};

/// One libcurl handle with its open connections, making one request at a time and handing the
/// body over as it arrives. It knows nothing of retries or redirects.
class Session {
public:
    Session(Settings settings, std::shared_ptr<Authorities> authorities, std::shared_ptr<HostNames> names);
    ~Session();

    /// Abandons any request in progress and waits for the new one's headers.
    void start(const Request& request, bool is_trusted);
    /// The next piece of the body; empty once the request has ended, well or badly.
    std::string_view next();
    void stop();

    /// 0 when no answer came.
    long status() const;
    /// The value of a response header, by its lower-case name; empty when absent.
    std::string header(const std::string& name) const;
    /// Why the request ended early; empty when it did not.
    std::string failure() const;
    /// Whether trying again cannot help, as with an unknown host or an untrusted certificate.
    bool failure_is_final() const;

private:
    struct State;
    void pump();
    std::unique_ptr<State> state_;
};

} // namespace gpuenv::fetch
