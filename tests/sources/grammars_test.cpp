#include "sources/conda/match_spec.hpp"
#include "sources/pypi/metadata.hpp"
#include "support/catch.hpp"

namespace gpuenv {

using Pairs = std::vector<std::pair<std::string, std::string>>;

TEST_CASE("conda versions sort in conda's documented order") {
    check_sorted({{"0.4", "0.4.0"}, {"0.4.1.rc", "0.4.1.RC"},
                  {"0.4.1"},        {"0.5a1"},
                  {"0.5b3"},        {"0.5C1"},
                  {"0.5"},          {"0.9.6"},
                  {"0.960923"},     {"1.0"},
                  {"1.1dev1"},      {"1.1_"},
                  {"1.1a1"},        {"1.1.0dev1", "1.1.dev1"},
                  {"1.1.a1"},       {"1.1.0rc1"},
                  {"1.1.0", "1.1"}, {"1.1.0post1", "1.1.post1"},
                  {"1.1post1"},     {"1996.07.12"},
                  {"1!0.4.1"},      {"1!3.1.1.6"},
                  {"2!0.4.1"}},
                 conda::Version::parse);
    for (const auto* text : {"", "!1", "1!", "1+", "1+a+b", "1-2_3", "1.", "1..2", "1.2 3", "a!1"}) {
        CAPTURE(text);
        CHECK_FALSE(conda::Version::try_parse(text));
    }
}

TEST_CASE("a conda pre-release is told from a lettered patch level") {
    for (const auto* text : {"1.0.dev", "3.13.0a1", "3.13.0rc2"}) {
        CHECK(conda::Version::parse(text).is_prerelease());
    }
    for (const auto* text : {"1.0.post1", "1.1.1w", "2024a", "9e"}) {
        CHECK_FALSE(conda::Version::parse(text).is_prerelease());
    }
}

TEST_CASE("match specs select the versions that conda documents") {
    for (const auto& [text, expected] : Pairs{{"a", "1.7 1.8a1 1.8 1.8.1 1.80 2.0"},
                                              {"a !=1.8.*", "1.7 1.80 2.0"},
                                              {"a (>=2|<1.8a0),!=1.7", "2.0"},
                                              {"a * cuda*", "1.7 1.8a1 1.8 1.8.1 1.80 2.0"},
                                              {"a * mkl", ""},
                                              {"a 1.*.1", "1.8.1"},
                                              {"a 1.7|1.8*", "1.7 1.8a1 1.8 1.8.1"},
                                              {"a 1.8", "1.8"},
                                              {"a 1.8.* *_0", "1.8a1 1.8 1.8.1"},
                                              {"a =1.8 cuda_0", "1.8a1 1.8 1.8.1"},
                                              {"a >= 1.8 , <2", "1.8 1.8.1 1.80"},
                                              {"a >=1.8,<1.9|2.0", "1.8 1.8.1 2.0"},
                                              {"a ~=1.8.0", "1.8 1.8.1"},
                                              {"a=1.8", "1.8a1 1.8 1.8.1"},
                                              {"a=1.8=cuda_0", "1.8"},
                                              {"a==1.8", "1.8"},
                                              {"a>1.8=cuda*", "1.8.1 1.80 2.0"},
                                              {"a[version='>1.8,<2', build=cuda*]", "1.8.1 1.80"},
                                              {"conda-forge::A<=1.7", "1.7"}}) {
        CAPTURE(text);
        const auto spec = conda::MatchSpec::parse(text);
        auto versions = words("1.7 1.8a1 1.8 1.8.1 1.80 2.0");
        std::erase_if(versions,
                      [&](const auto& each) { return !spec.matches(conda::Version::parse(each), "cuda_0"); });
        CHECK(spec.name() == "a");
        CHECK(join(versions, " ") == expected);
    }
}

TEST_CASE("a build string matches in any case") {
    CHECK(conda::MatchSpec::parse("a * *Mkl").matches(conda::Version::parse("1"), "0_MKL"));
}

TEST_CASE("a malformed match spec is refused") {
    for (const auto* text :
         {"", ">=1", "a (1", "a 1 b c", "a 1)", "a <>1", "a >=", "a >=1,", "a[md5=0]", "other::a"}) {
        CAPTURE(text);
        CHECK(error_code_of([&] { conda::MatchSpec::parse(text); }) == Code::bad_syntax);
    }
}

TEST_CASE("published specifiers that predate the rules read as meant") {
    for (const auto& [text, meant] : Pairs{{"!=3.0*", "!=3.0.*"},
                                           {"3.6", "==3.6"},
                                           {">='2.7'", ">=2.7"},
                                           {">=1.0+cpu", ">=1.0"},
                                           {">=1.0<2", ">=1.0,<2"},
                                           {">=2.7 !=3.0.*", ">=2.7,!=3.0.*"},
                                           {">=2.7!=3.0.*", ">=2.7,!=3.0.*"},
                                           {">=1!2", ">=1!2"},
                                           {">=3.6,", ">=3.6"},
                                           {">=3.6.*", ">=3.6"}}) {
        CHECK(pypi::Specifiers::parse_published(text).str() == meant);
    }
}

TEST_CASE("metadata is read up to its description, and a bad requirement is a defect") {
    const auto metadata =
        pypi::Metadata::parse("Name: My_App\r\nRequires-Dist: a\r\n (>=1)\r\nRequires-Dist: b[\r\n"
                              "Provides-Extra: And_Cuda\r\n\r\nRequires-Dist: c\r\n");
    CHECK(metadata.name == "my-app");
    CHECK(metadata.extras == Strings{"and-cuda"});
    REQUIRE(metadata.requirements.size() == 1);
    CHECK(metadata.requirements[0].str() == "a>=1");
    CHECK(contains(metadata.defect, "b["));
}

} // namespace gpuenv
