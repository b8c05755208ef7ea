#include "common/relative_path.hpp"
#include "support/catch.hpp"
#include "support/dotted.hpp"
#include "support/encoding.hpp"
#include "support/files.hpp"
#include "support/ini.hpp"
#include "support/sha256.hpp"
#include "support/timestamp.hpp"
#include "support/workers.hpp"
#include "support/yaml.hpp"

#include <atomic>

namespace gpuenv {

using namespace std::string_view_literals;
using Pairs = std::vector<std::pair<std::string, std::string>>;

TEST_CASE("dotted versions sort by number, with missing parts as zero") {
    check_sorted({{"2", "2.0.0"}, {"2.9"}, {"2.17"}, {"535.54.03", "535.54.3"}, {"535.104"}}, Dotted::parse);
    CHECK(Dotted::parse("535.54.03").str() == "535.54.03");
    CHECK(Dotted::leading("9.1.0.dev3").str() == "9.1.0");
    CHECK(Dotted::parse("12.4.1").within({12, 4}));
    CHECK_FALSE(Dotted::parse("12.40").within({12, 4}));
    for (const auto* text : {"", "-1", ".1", "1.", "1..2", "1.x", "4294967296"}) {
        CAPTURE(text);
        CHECK_FALSE(Dotted::try_parse(text));
    }
}

TEST_CASE("a relative path cannot leave its folder") {
    for (const auto* text : {"", ".", "..", "../a", "./", "/a", "a/..", "a/../b", "a\nb"}) {
        CAPTURE(text);
        CHECK_FALSE(RelativePath::try_parse(text));
    }
    CHECK(RelativePath::parse("./a//..b/").str() == "a/..b");
}

TEST_CASE("paths are normalised and related without touching the disk") {
    for (const auto& [path, normal] : Pairs{{"../../a", "../../a"},
                                            {"/../a", "/a"},
                                            {"/a/..", "/"},
                                            {"a/..", ""},
                                            {"a/../..", ".."},
                                            {"a/./b//", "a/b"}}) {
        CHECK(normal_path(path) == normal);
    }
    CHECK(path_from("", "lib") == "lib");
    CHECK(path_from("bin", "") == "..");
    CHECK(path_from("lib", "lib").empty());
    CHECK(path_from("lib/a/b", "lib/ab") == "../../ab");
}

TEST_CASE("text is read in any encoding that an editor saves") {
    for (const auto bytes : {"é\n😀"sv, "é\r\n😀"sv, "é\r😀"sv, "\xEF\xBB\xBFé\n😀"sv,
                             "\xFE\xFF\0\xE9\0\n\xD8\x3D\xDE\0"sv, "\xFF\xFE\xE9\0\n\0\x3D\xD8\0\xDE"sv}) {
        CHECK(decode_text(bytes) == "é\n😀");
    }
}

TEST_CASE("globs match whole names") {
    CHECK(glob_matches("*", ""));
    CHECK(glob_matches("lib*.so.?", "libx.so.so.9"));
    CHECK_FALSE(glob_matches("lib*.so", "libx.so.9"));
    CHECK_FALSE(glob_matches("?", ""));
}

TEST_CASE("messages count, list and suggest in plain words") {
    CHECK(format_bytes(999) == "999 B");
    CHECK(format_bytes(999'999) == "1.0 MB");
    CHECK(format_bytes(664'752'741) == "665 MB");
    CHECK(prose_list({"a", "b", "c"}, "or") == "a, b or c");
    CHECK(prose_list({"a", "b", "c", "d"}, "and", 2) == "a, b and 2 more");
    CHECK(nearest("pakcages", {"python", "packages"}).value_or("") == "packages");
    CHECK_FALSE(nearest("zebra", {"python", "packages"}));
}

TEST_CASE("SHA-256 gives the standard's digest in both spellings") {
    const auto digest = Sha256::of("abc");
    CHECK(digest.hex() == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    CHECK(digest.base64url() == "ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0");
    CHECK(Sha256::parse(digest.hex()) == digest);
    CHECK_FALSE(Sha256::try_parse(digest.hex().substr(1)));
    CHECK_FALSE(Sha256::try_parse(digest.hex().substr(1) + "g"));
}

TEST_CASE("timestamps are read in UTC, and a bare date is the end of its day") {
    for (const auto& [text, normal] : Pairs{{"1969-12-31T12:00:00Z", "1969-12-31T12:00:00Z"},
                                            {"2024-02-29", "2024-02-29"},
                                            {"2024-12-01 10:00", "2024-12-01T10:00:00Z"},
                                            {"2024-12-01T00:30:00+01:00", "2024-11-30T23:30:00Z"},
                                            {"2024-12-01T23:59:59.123456Z", "2024-12-01"}}) {
        CHECK(format_timestamp(parse_timestamp(text).value()) == normal);
    }
    CHECK(parse_timestamp("1970-01-02T00:00:01Z").value() == 86401);
    for (const auto* text : {"", "2023-02-29", "2024-1-1", "2024-12-01T", "2024-12-01T24:00:00Z", "today"}) {
        CAPTURE(text);
        CHECK_FALSE(parse_timestamp(text));
    }
}

TEST_CASE("INI values continue on indented lines") {
    const Ini expected{{"global", {{"empty", ""}, {"urls", "a=1\nb"}}}};
    CHECK(parse_ini("# note\n[global]\r\nurls =\n  a=1\n  b\nempty:\n", "=:") == expected);
}

TEST_CASE("YAML scalars stay as typed, and a single value is a list of one") {
    const auto root =
        Yaml::parse("\xEF\xBB\xBFpython: 3.10\r\npackages: torch\r\n", "r.yaml", Code::bad_recipe);
    CHECK(root["python"].text() == "3.10");
    CHECK(root["packages"].texts() == Strings{"torch"});
    CHECK(root["packages"].where() == "r.yaml:2");
    CHECK(root["absent"].is_null());
}

TEST_CASE("YAML that would be misread is refused") {
    for (const auto* text :
         {"a: &a [*a]", "a: 1\n---\nb: 2", "a: 1\na: 2", "a: [1", "a: “1”", "a:\n\tb: 1"}) {
        CAPTURE(text);
        CHECK(error_code_of([&] { Yaml::parse(text, "r.yaml", Code::bad_recipe); }) == Code::bad_recipe);
    }
}

TEST_CASE("a folder is swapped into place, and a temporary one goes with its owner") {
    fs::path root;
    {
        const TempFolder folder(fs::temp_directory_path(), "gpuenv-test-");
        root = folder.path();
        replace_file(root / "new/deep/file", "new");
        replace_file(root / "old/deep/file", "old");
        swap_into_place(root / "new", root / "old");
        CHECK(read_file(root / "old/deep/file") == "new");
        CHECK(read_file(root / "new/deep/file") == "old");
    }
    CHECK_FALSE(path_exists(root));
}

TEST_CASE("creating a file neither replaces nor follows anything") {
    const TempFolder folder(fs::temp_directory_path(), "gpuenv-test-");
    make_symlink("target", folder.path() / "link");
    CHECK(error_code_of([&] { write_new_file(folder.path() / "link", "x"); }) == Code::disk);
    CHECK_FALSE(path_exists(folder.path() / "target"));
}

TEST_CASE("only an abandoned temporary folder is swept away") {
    const TempFolder parent(fs::temp_directory_path(), "gpuenv-test-");
    const TempFolder held(parent.path(), "part-");
    const auto abandoned = parent.path() / "part-0123456789abcdef";
    const auto unrelated = parent.path() / "part-of-my-own-thesis";
    for (const auto& path : {held.path(), abandoned, unrelated}) {
        make_folders(path);
        fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(1));
    }
    const TempFolder next(parent.path(), "part-");
    CHECK_FALSE(path_exists(abandoned));
    CHECK(path_exists(held.path()));
    CHECK(path_exists(unrelated));
}

TEST_CASE("parallel work runs each item once and passes on a failure") {
    std::vector<int> runs(100);
    parallel_for(runs.size(), 4, [&](std::size_t i) { ++runs[i]; });
    CHECK(runs == std::vector<int>(100, 1));
    CHECK(error_code_of([] { parallel_for(9, 4, [](std::size_t) { throw syntax_error("no"); }); }) ==
          Code::bad_syntax);
}

TEST_CASE("a memo computes once among threads, and remembers a failure") {
    Memo<int> memo;
    std::atomic<int> calls = 0;
    parallel_for(50, 4, [&](std::size_t) { memo.get("key", [&] { return ++calls; }); });
    CHECK(calls == 1);
    CHECK(error_code_of([&] { memo.get("bad", []() -> int { throw syntax_error("no"); }); }) ==
          Code::bad_syntax);
    CHECK(error_code_of([&] { memo.get("bad", [] { return 1; }); }) == Code::bad_syntax);
}

} // namespace gpuenv
