// The addresses of hosts, for all of a client's connections. Name servers drop some of a burst of questions,
// and each lost one costs five seconds. So one connection asks, and the others take its answer.
#pragma once

#include <curl/curl.h>

#include <chrono>
#include <memory>
#include <mutex>

namespace gpuenv::fetch {

class HostNames {
public:
    using Turn = std::unique_lock<std::timed_mutex>;

    HostNames();

    void give_to(CURL* easy) const { curl_easy_setopt(easy, CURLOPT_SHARE, share_.get()); }
    /// To be held until the host's address is known. The wait is short, so that a name server which does not
    /// answer fails all connections at once.
    Turn take_turn() { return {turn_, std::chrono::system_clock::now() + std::chrono::seconds(1)}; }

private:
    std::timed_mutex turn_;
    std::recursive_mutex cache_; ///< libcurl locks its kinds of data within each other
    std::unique_ptr<CURLSH, decltype(&curl_share_cleanup)> share_{curl_share_init(), curl_share_cleanup};
};

} // namespace gpuenv::fetch
