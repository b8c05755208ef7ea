#include "image/entry.hpp"

#include "image/blob.hpp"

namespace gpuenv::image {

Entry Entry::text(std::string path, std::string bytes, bool executable) {
    const auto size = bytes.size();
    return {
        .path = std::move(path), .mode = executable ? 0755U : 0644U, .bytes = std::move(bytes), .size = size};
}

Entry Entry::link(std::string path, std::string target) {
    return {std::move(path), Kind::link, 0777, std::move(target)};
}

Entry Entry::folder(std::string path, unsigned mode) {
    return {std::move(path), Kind::folder, mode};
}

Entry Entry::of(const archive::TarMember& member) {
    return {.path = normal_path("/" + member.path).substr(1),
            .kind = member.is_folder      ? Kind::folder
                    : member.link.empty() ? Kind::file
                                          : Kind::link,
            .mode = member.mode,
            .bytes = member.link,
            .user = member.user,
            .group = member.group};
}

std::string follow_links(const std::string& path,
                         const std::function<std::string(const std::string&)>& target_of) {
    constexpr int most_links = 40;
    auto parts = split(path, '/');
    std::string done;
    for (int links = 0; !parts.empty();) {
        const auto next = normal_path("/" + join_path(done, parts.front())).substr(1);
        parts.erase(parts.begin());
        const auto target = target_of(next);
        if (target.empty()) {
            done = next;
            continue;
        }
        if (++links > most_links) {
            throw Error(Code::bad_base, fmt::format("/{} is a loop of links in the image", next),
                        "use another base");
        }
        const auto steps = split(target, '/');
        parts.insert(parts.begin(), steps.begin(), steps.end());
        if (target.starts_with('/')) {
            done.clear();
        }
    }
    return done;
}

Entry Entry::hashed(std::string path, const fs::path& source, bool executable) {
    return {.path = std::move(path),
            .mode = executable ? 0755U : 0644U,
            .source = source.string(),
            .size = fs::file_size(source),
            .identity = digest_of(source).hex()};
}

std::string Entry::fingerprint() const {
    return fmt::format("{} {} {} {} {} {}{}{}{}", static_cast<int>(kind), mode, user, group, size, path, '\0',
                       source.empty() ? Sha256::of(bytes).hex() : identity, '\0');
}

std::uint64_t Layer::size() const {
    std::uint64_t total = 0;
    for (const auto& entry : entries) {
        total += entry.size;
    }
    return total;
}

Layer flatten(const std::vector<Layer>& layers) {
    std::map<std::string_view, const Entry*> latest;
    for (const auto& layer : layers) {
        for (const auto& entry : layer.entries) {
            latest[entry.path] = &entry;
        }
    }
    Layer flat{"environment"};
    for (const auto& [path, entry] : latest) {
        flat.entries.push_back(*entry);
    }
    return flat;
}

} // namespace gpuenv::image
