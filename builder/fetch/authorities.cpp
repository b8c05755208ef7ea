#include "fetch/authorities.hpp"

#include "support/files.hpp"
#include "support/sha256.hpp"

#include <fmt/format.h>
#include <openssl/ssl.h>

namespace gpuenv::fetch {
namespace {

/// libcurl takes one bundle.
std::string one_bundle(const Settings& settings) {
    auto text = try_read_file(settings.ca_file).value_or("");
    for (const auto& file : settings.more_ca_files) {
        const auto more = try_read_file(file);
        if (!more) {
            throw Error(Code::bad_setting, fmt::format("cannot read the certificates in {}", file),
                        "correct pip's `cert`, or PIP_CERT, REQUESTS_CA_BUNDLE or CURL_CA_BUNDLE");
        }
        text += "\n" + *more;
    }
    const auto bundle = fs::path(settings.bundle_folder) / (Sha256::of(text).hex() + ".pem");
    if (try_read_file(bundle) != text) {
        replace_file(bundle, text);
    }
    return bundle;
}

const char* or_null(const std::string& text) {
    return text.empty() ? nullptr : text.c_str();
}

CURLcode use_store(CURL* /*easy*/, void* context, void* store) {
    const auto is_set = SSL_CTX_set1_verify_cert_store(static_cast<SSL_CTX*>(context), store);
    return is_set == 1 ? CURLE_OK : CURLE_OUT_OF_MEMORY;
}

} // namespace

Authorities::Authorities(const Settings& settings)
    : file_(settings.more_ca_files.empty() ? settings.ca_file : one_bundle(settings)),
      folder_(settings.ca_folder) {}

void Authorities::parse() {
    const auto text = [](const char* value) { return std::string(value != nullptr ? value : ""); };
    const auto& curl = *curl_version_info(CURLVERSION_NOW);
    if (file_.empty()) {
        file_ = text(curl.cainfo);
        folder_ = folder_.empty() ? text(curl.capath) : folder_;
    }
    if (text(curl.ssl_version).starts_with(fmt::format("OpenSSL/{}.", OPENSSL_VERSION_NUMBER >> 28))) {
        store_.reset(X509_STORE_new());
    }
    if (store_ && X509_STORE_load_locations(store_.get(), or_null(file_), or_null(folder_)) == 1) {
        X509_STORE_set_flags(store_.get(), X509_V_FLAG_PARTIAL_CHAIN); // as libcurl's own store has it
    } else {
        store_.reset();
    }
}

void Authorities::give_to(CURL* easy) {
    std::call_once(parsed_, &Authorities::parse, this);
    curl_easy_setopt(easy, CURLOPT_CAINFO, store_ ? nullptr : or_null(file_));
    curl_easy_setopt(easy, CURLOPT_CAPATH, store_ ? nullptr : or_null(folder_));
    if (store_) {
        curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, use_store);
        curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, store_.get());
    }
}

} // namespace gpuenv::fetch
