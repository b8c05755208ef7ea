#include "fetch/host_names.hpp"

namespace gpuenv::fetch {
namespace {

void lock_cache(CURL* /*easy*/, curl_lock_data /*kind*/, curl_lock_access /*access*/, void* mutex) {
    static_cast<std::recursive_mutex*>(mutex)->lock();
}

void unlock_cache(CURL* /*easy*/, curl_lock_data /*kind*/, void* mutex) {
    static_cast<std::recursive_mutex*>(mutex)->unlock();
}

} // namespace

HostNames::HostNames() {
    curl_share_setopt(share_.get(), CURLSHOPT_USERDATA, &cache_);
    curl_share_setopt(share_.get(), CURLSHOPT_LOCKFUNC, lock_cache);
    curl_share_setopt(share_.get(), CURLSHOPT_UNLOCKFUNC, unlock_cache);
    curl_share_setopt(share_.get(), CURLSHOPT_SHARE, CURL_LOCK_DATA_DNS);
}

} // namespace gpuenv::fetch
