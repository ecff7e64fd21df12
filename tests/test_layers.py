"""Dependencies between the folders of src/ run one way, as the table in the docs says."""

import re

import pytest
from harness import ROOT

SRC = ROOT / "src"
LAYERS = sorted(path.name for path in SRC.iterdir() if path.is_dir())


def allowed_uses():
    page = (ROOT / "docs" / "architecture.md").read_text()
    uses = {}
    for layer, used in re.findall(r"(?m)^\| `(\w+)` \|[^|]*\|([^|]*)\|$", page):
        uses[layer] = set(uses) if "all of these" in used else set(re.findall(r"`(\w+)`", used))
    return uses


def test_the_table_has_no_cycle():
    earlier = set()
    for layer, used in allowed_uses().items():
        assert used <= earlier
        earlier.add(layer)
    assert earlier == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_includes_only_what_it_may_use(layer):
    allowed = allowed_uses()[layer] | {layer}
    for path in (SRC / layer).rglob("*.*"):
        included = set(re.findall(r'#include "(\w+)/', path.read_text())) & set(LAYERS)
        assert included <= allowed, path


TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])+'""", re.S
)


def code_of(text, strings):
    """The text without comments, and with empty string literals unless `strings` is set."""

    def kept(token):
        is_include = text.endswith("#include ", 0, token.start())
        if token[0].startswith("/"):
            return ""
        return token[0] if strings or is_include else '""'

    return TOKEN.sub(kept, text)


def sources_outside(*layers):
    for folder in (SRC, ROOT / "python" / "extension", ROOT / "include"):
        for path in sorted(folder.rglob("*.*")):
            name = path.relative_to(ROOT)
            if path.suffix in (".h", ".cpp") and name.parts[1] not in layers:
                yield name, path.read_text()


# These names mean nothing else, so they count with or without `::`.
FILE_CALLS = """
    access chdir chmod chown copy_file_range creat faccessat fallocate fchmod fchown fdatasync
    fdopendir fgetxattr flock fopen freopen fsetxattr fstat fstatat fstatfs fsync ftruncate getcwd
    getxattr lgetxattr lseek lstat mkdir mkdirat mkdtemp mkfifo mkostemp mkstemp nftw openat opendir
    posix_fadvise pread pwrite readdir readlink realpath removexattr renameat renameat2 rmdir
    scandir sendfile setxattr stat statfs statvfs statx symlink sync_file_range tmpfile unlink
    unlinkat utimensat
"""
FILE_SYSTEM_USE = re.compile(
    "|".join(
        [
            rf"(?<![\w.>])(?:{'|'.join(FILE_CALLS.split())})(?:64)?\(",
            # Our own functions have these names too, and an algorithm has `std::remove`.
            r"(?<![\w>])::(?:glob|link|open|remove|rename|truncate)(?:64)?\(",
            r"\bstd::rename\(|\bstd::remove\([^,;]*\);",
            r"\bO_(?:RDONLY|WRONLY|CREAT|TMPFILE)\b",
            r"\bfilesystem::(?!path\b)\w+|namespace [\w =]*std::filesystem",
            r"\b(?:basic_)?[io]?fstream\b|\bfilebuf\b|\bLoadFile\(|\bpadded_string::load\(",
            r"\b(?:ReadableFile|FileOutputStream|MemoryMappedFile|LocalFileSystem)\b|::OpenFile\(",
            r"#include <(?:dirent|ftw|glob|sys/(?:file|stat|statvfs|vfs|xattr)|arrow/io/file)\.h>",
            r'#include "storage/local/',
            # Asking about a path is the job of `storage`, so that no caller can forget it.
            r"\bcheck_access\((?!Access::Variable\b)",
        ]
    )
)


def file_system_uses(text):
    return FILE_SYSTEM_USE.findall(code_of(text, strings=False))


def test_only_storage_touches_the_file_system():
    uses = {name: file_system_uses(text) for name, text in sources_outside("storage")}
    assert len(uses) > 100
    assert {name: found for name, found in uses.items() if found} == {}


@pytest.mark.parametrize(
    "line",
    [
        "const int file = ::open(path, flags);",
        "const int file = open(path, O_RDONLY);",
        "if (stat(path, &facts) == 0) return;",
        'say("http://"); ::unlink(path);',
        "quote = '\"'; ::mkdir(path, 0); quote = '\"';",
        "std::rename(from, to);",
        "std::remove(name.c_str());",
        "std::FILE* file = std::fopen(path, mode);",
        "std::ifstream file(path);",
        "std::filesystem::remove_all(path);",
        "namespace fs = std::filesystem;",
        "arrow::io::ReadableFile::Open(path);",
        "parquet::ParquetFileReader::OpenFile(path);",
        "YAML::LoadFile(path);",
        "#include <sys/stat.h>",
        '#include "storage/local/posix.h"',
        "check_access(Access::Data, path);",
    ],
)
def test_a_use_of_the_file_system_is_found(line):
    assert file_system_uses(f"void planted() {{\n{line}\n}}\n")


@pytest.mark.parametrize(
    "line",
    [
        "// ::open(path) would block.",
        'help("call stat(2)");',
        "reader.open(file); Scan::open(file); Table<int>::remove(row);",
        'std::filesystem::path("a") / "b";',
        "::socketpair(AF_UNIX, SOCK_STREAM, 0, ends); ::isatty(2); ::write(2, text, size);",
        "check_access(Access::Variable, name, place);",
    ],
)
def test_what_only_looks_like_one_passes(line):
    assert not file_system_uses(line)


# `arrow` is the C data interface, and `infer` and `typed` are shared by formats, so none is one.
FORMAT_FOLDERS = "|".join(
    path.name
    for path in (SRC / "format").iterdir()
    if path.is_dir() and path.name not in ("arrow", "infer", "typed")
)
FORMAT_NAME = re.compile(
    "|".join(
        [
            rf'#include "(?:format/(?:{FORMAT_FOLDERS})|arrow_module)/',
            rf"(?<!nlohmann::)\b(?:{FORMAT_FOLDERS}|arrow_module)::",
            r"\bFormat::[A-Z]",
            # A bare "json" is also a choice of `--format`, which is about a plan and not a file.
            rf'"(?!json")\.?(?:{FORMAT_FOLDERS}|arrow|feather|jsonl|ndjson|tsv)"',
            r'\bformat_named\("',
        ]
    )
)
# Such a function of the public interface has the format in its own name.
PUBLIC_FUNCTION = re.compile(
    rf"(?ms)^\w[^\n]*\b(?:scan|write)_(?:{FORMAT_FOLDERS}|excel)\([^;]*?{{.*?^}}"
)


def formats_named(text):
    return FORMAT_NAME.findall(PUBLIC_FUNCTION.sub("", code_of(text, strings=True)))


def test_only_the_format_layer_names_a_format():
    names = {name: formats_named(text) for name, text in sources_outside("format", "arrow_module")}
    assert len(names) > 100
    assert {name: found for name, found in names.items() if found} == {}


@pytest.mark.parametrize(
    "line",
    [
        '#include "format/csv/reader.h"',
        '#include "arrow_module/guard.h"',
        "json::make_reader(file);",
        "if (format == &headrace::parquet::format()) return;",
        "if (options.format == Format::Csv) return;",
        'if (format->name == "csv") return;',
        'if (path.ends_with(".json")) return;',
        'use(format_named("json"));',
    ],
)
def test_the_name_of_a_format_is_found(line):
    public = 'Frame scan_csv(Path path) {\n  return scan("csv", path);\n}\n'
    assert not formats_named(public)
    assert formats_named(f"{public}void planted() {{\n{line}\n}}\n")


@pytest.mark.parametrize(
    "line",
    [
        '// Such as "csv".',
        'help("name it in.csv");',
        "nlohmann::json::parse(text);",
        '#include "format/arrow/c_data.h"',
    ],
)
def test_what_only_looks_like_a_format_passes(line):
    assert not formats_named(line)


def test_the_plan_builder_knows_no_front_end():
    for path in (SRC / "plan" / "builder").iterdir():
        assert not re.search(r'#include "(plan/graph\.h|plan/bind/|cxl/syntax/)', path.read_text())
