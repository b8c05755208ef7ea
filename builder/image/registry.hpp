#pragma once

#include "common/error.hpp"
#include "fetch/download.hpp"
#include "image/blob.hpp"
#include "image/credentials.hpp"
#include "image/reference.hpp"

namespace gpuenv::image {

/// One repository of a registry, by the OCI distribution specification. Nothing is asked of it until it
/// is used. After connect(), any thread may use it.
class Registry {
public:
    enum class Access { pull, push };

    Registry(fetch::Client& client, Reference reference, Access access, Variables caller);

    /// Finds the registry's address and logs in. Credentials are looked for only if it asks for some.
    void connect();

    /// The manifest or index of a tag or digest. Its digest is checked against the one asked for.
    std::string get_manifest(const std::string& name);
    /// The same, but empty where the registry has none, or will not tell.
    std::string find_manifest(const std::string& name);
    std::string get_small_blob(const Blob& blob);
    /// `spool` keeps what has arrived, for a later run.
    std::unique_ptr<fetch::Download> get_blob(const Blob& blob, const fs::path& spool);

    bool has_blob(const Blob& blob);
    void put_blob(const Blob& blob);
    /// `name` is a tag, or its digest.
    void put_manifest(const std::string& media_type, const std::string& text, const std::string& name);

    const Reference& reference() const { return reference_; }

private:
    fetch::Url address(std::string_view path);
    std::unique_ptr<fetch::Response> send(fetch::Request request);
    void log_in(const std::string& challenge);
    std::string get_token(const std::string& challenge);
    Error refusal(fetch::Response& response, std::string_view action) const;

    fetch::Client& client_;
    Reference reference_;
    Access access_;
    Variables caller_;
    std::optional<fetch::Url> root_;
    std::mutex mutex_;
    bool looked_for_credentials_ = false;
    std::optional<Credentials> credentials_;
    std::string authorization_;
};

} // namespace gpuenv::image
