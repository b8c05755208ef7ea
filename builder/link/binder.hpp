#pragma once

#include "binary/symbols.hpp"
#include "link/environment.hpp"
#include "link/loader.hpp"

namespace gpuenv::link {

/// One reason why an object cannot be loaded.
struct Break {
    Code code = Code::none;
    const Node* object;
    std::string subject;              ///< the soname, symbol or version
    std::string detail;               ///< the rest of a sentence about the object's package
    const Package* partner = nullptr; ///< whose release it disagrees with
    std::string hint = {};
};

/// Binds symbols as the loader would, against the environment and the target's glibc and driver.
class Binder {
public:
    explicit Binder(const Environment& environment);
    ~Binder();

    /// What would stop `root` from loading in `process`. Missing libraries hide missing symbols.
    std::vector<Break> breaks(const Process& process, const Loaded& root);
    /// A symbol or version that `user` takes from `library` and that `twin` lacks; empty when none.
    std::string lacking_in_twin(const Node& user, const Node& library, const Node& twin);

    /// Symbol tables stay mapped, and would otherwise add up to hundreds of megabytes.
    void release_pages() const;

private:
    struct Table;
    using Scope = std::vector<const Loaded*>;

    const binary::Symbols& symbols(const std::string& file);
    bool in_glibc(const binary::Import& import);
    bool in_preloaded_library(const binary::Import& import, const Node& user, const Scope& scope);
    std::vector<Break> version_breaks(const Loaded& object);
    std::vector<binary::Import> unexported(const Loaded& dll);
    std::vector<binary::Import> undefined_in(const Loaded& object, const Scope& scope);
    Break explain_undefined(const Loaded& object, const std::vector<binary::Import>& undefined,
                            const Scope& scope);

    const Environment& environment_;
    std::map<std::string, std::unique_ptr<Table>> tables_;
    std::map<const Node*, std::vector<Break>> known_;
    Strings glibc_files_;
};

std::string demangle(std::string_view symbol);

} // namespace gpuenv::link
