#include "store/download.hpp"

#include <unistd.h>

namespace gpuenv::store {
namespace {

constexpr std::uint64_t worth_resuming = 1'000'000;
constexpr std::uint64_t enough_to_judge = 8'000'000;
/// In bytes a second, for one of several downloads. Unpacking is not much faster.
constexpr double fast = 50e6;

} // namespace

Download::Download(fetch::Client& client, const fetch::Url& url, const sources::Artifact& artifact,
                   fs::path spool)
    : spool_path_(std::move(spool)) {
    // Without a checksum, nothing would tell that the file had changed between two runs.
    const bool resumable =
        artifact.sha256 && !url.is_file() && (artifact.size == 0 || artifact.size >= worth_resuming);
    std::error_code absent;
    if (const auto size = fs::file_size(spool_path_, absent);
        resumable && !absent && size != 0 && ::access(spool_path_.c_str(), W_OK) == 0) {
        response_ = client.open({.url = url, .start = size});
        resumed_ = response_->status == 200;
        spooled_ = resumed_ ? size : 0;
    }
    if (resumed_) {
        earlier_.emplace(spool_path_);
        spool_ = File::open_for_update(spool_path_);
        return;
    }
    discard();
    response_ = client.open({url});
    response_->require_success();
    if (resumable) {
        make_folders(spool_path_.parent_path());
        spool_ = File::create(spool_path_, 0644);
    }
}

std::string_view Download::next() {
    if (const auto chunk = earlier_ ? earlier_->next() : ""; !chunk.empty()) {
        return chunk;
    }
    earlier_.reset();
    const auto asked = std::chrono::steady_clock::now();
    const auto chunk = response_->next();
    waited_ += std::chrono::steady_clock::now() - asked;
    received_ += chunk.size();
    if (spool_ && !resumed_ && received_ > enough_to_judge &&
        static_cast<double>(received_) > fast * waited_.count()) {
        discard();
    }
    if (spool_) {
        spool_->write_at(spooled_, chunk);
        spooled_ += chunk.size();
    }
    return chunk;
}

void Download::discard() {
    spool_.reset();
    ::unlink(spool_path_.c_str());
}

} // namespace gpuenv::store
