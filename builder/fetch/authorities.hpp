// The certificate authorities, for all of a client's connections. libcurl would parse the bundle again for
// each one, which takes OpenSSL 3.0 longer than most requests take.
#pragma once

#include "fetch/session.hpp"

#include <curl/curl.h>
#include <openssl/x509_vfy.h>

#include <mutex>

namespace gpuenv::fetch {

class Authorities {
public:
    /// Refuses a further bundle that cannot be read.
    explicit Authorities(const Settings& settings);

    /// Has the handle's next connection check its server against them.
    void give_to(CURL* easy);

private:
    void parse();

    std::string file_;
    std::string folder_;
    std::once_flag parsed_;
    /// Null where libcurl must read them itself: it has another TLS library, or it has an error to report.
    std::unique_ptr<X509_STORE, decltype(&X509_STORE_free)> store_{nullptr, X509_STORE_free};
};

} // namespace gpuenv::fetch
