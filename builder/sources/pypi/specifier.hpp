#pragma once

#include "sources/pypi/version.hpp"

namespace gpuenv::pypi {

/// One clause of PEP 440, such as `>=2.1` or `==2.*`.
class Specifier {
public:
    enum class Op { identical, compatible, equal, not_equal, at_most, at_least, less, greater };

    static std::optional<Specifier> try_parse(std::string_view text);

    /// Pre-releases count like any other version; whether they are wanted is the resolver's policy.
    bool contains(const Version& candidate) const;
    Op op() const { return op_; }
    /// Absent only after `===`, which takes any text.
    const std::optional<Version>& version() const { return version_; }
    bool is_exact() const { return !wildcard_ && (op_ == Op::equal || op_ == Op::identical); }
    std::string str() const;

private:
    Specifier() = default;
    bool equals(const Version& candidate) const;

    Op op_ = Op::equal;
    std::string text_;
    std::optional<Version> version_;
    bool wildcard_ = false;
};

/// Clauses that must all hold. With none, any version will do.
class Specifiers {
public:
    static Specifiers parse(std::string_view text);
    /// For published metadata, which predates the rules: `>=3.6.*` and `>=1.0<2` read as meant.
    static Specifiers parse_published(std::string_view text);

    bool empty() const { return clauses_.empty(); }
    bool contains(const Version& candidate) const;
    bool names_prerelease() const;
    /// The version of an `==` clause without a wildcard.
    std::optional<Version> exact() const;
    Specifiers without_upper_bounds() const;
    const std::vector<Specifier>& clauses() const { return clauses_; }
    std::string str() const;

private:
    std::vector<Specifier> clauses_;
};

} // namespace gpuenv::pypi
