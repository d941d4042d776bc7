"""`make install`, `make uninstall` and `make dist`, with the program that is already built."""

import os
import re
import shlex
import shutil
import tarfile
from pathlib import Path

import pytest

from harness import BUILD, MPI_ENVIRONMENT, PROGRAM, ROOT, execute, read_csv

MAN_PAGE = "share/man/man1/warpkin.1"
COMPLETION = "share/bash-completion/completions/warpkin"
JOBS = "share/warpkin/jobs"
VERSION = re.search(r'WARPKIN_VERSION "(.*)"', (ROOT / "src/core/version.h").read_text())[1]
ARCHIVE = f"warpkin-{VERSION}.tar.gz"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def succeed(command, env=None, **options):
    run = execute(command, env, **options)
    assert run.code == 0, run.err
    return run


def make(*words, source=ROOT, build=BUILD, run=succeed, **options):
    # With no compiler, any attempt to build again fails. The program may be a quick build.
    command = ["make", "-s", "-C", source, f"BUILD={build}", "CC=false", "QUICK=1", *words]
    return run(command, {"MAKEFLAGS": "", "DESTDIR": "", "LC_ALL": "C"}, **options)


def files_under(folder):
    return {path.relative_to(folder) for path in Path(folder).rglob("*") if not path.is_dir()}


def write_script(path, body):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(f"#!/usr/bin/env bash\n{body}\n")
    Path(path).chmod(0o755)
    return Path(path).resolve()


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "a prefix"
    make("install", f"PREFIX={folder}", "MODULES=mpi/5", umask=0o077)
    return folder


@pytest.fixture(scope="module")
def helps():
    names = re.findall(r"^  (\w+)", succeed([PROGRAM, "--help"]).out, re.MULTILINE)
    assert {"classify", "mtss"} <= set(names)
    return {name: succeed([PROGRAM, name, "--help"]).out for name in names}


def options_in(text):
    return set(re.findall(r"^  (-\S+)", text, re.MULTILINE))


def test_everything_is_installed_for_everyone_to_use(prefix):
    assert (prefix / "bin/warpkin").read_bytes() == PROGRAM.read_bytes()
    assert files_under(prefix / "share/doc/warpkin/docs") == files_under(ROOT / "docs")
    scripts = {path.name for kind in ("sh", "sbatch") for path in ROOT.glob(f"jobs/*.{kind}")}
    assert set(os.listdir(prefix / JOBS)) == scripts - {"setup.sh"}
    for name in os.listdir(prefix / JOBS):
        assert "build/warpkin" not in (prefix / JOBS / name).read_text()
    assert os.listdir(prefix / "lib/pkgconfig") == ["warpkin.pc"]
    assert {path.stat().st_mode & 0o777 for path in prefix.rglob("*")} == {0o644, 0o755}


@pytest.mark.sample(cpu=1)
def test_the_installed_demo_runs_with_nothing_set(warpkin, prefix):
    run = succeed([prefix / JOBS / "demo.sh", "demo"], {**MPI_ENVIRONMENT, "WARPKIN": ""})
    assert run.summary["ranks"] == "2"
    assert len(read_csv("demo/predictions.csv")) == 300


@pytest.mark.parametrize("command", ["classify", "search", "join"])
def test_slurms_copy_of_a_script_finds_the_installed_program(warpkin, prefix, command):
    srun = write_script("bin/srun", 'printf "%s\\n" "$@"')
    shutil.copy(prefix / JOBS / f"{command}.sbatch", "slurm_script")
    env = {"PATH": f"{srun.parent}:{os.environ['PATH']}", "WARPKIN": "", "SLURM_JOB_ID": "1"}
    assert f"\n{prefix}/bin/warpkin\n{command}\n" in succeed(["./slurm_script"], env).out


@pytest.mark.sample(cpu=1)
def test_destdir_is_not_remembered_and_uninstall_leaves_only_others_files(tmp_path):
    place = [f"DESTDIR={tmp_path}", "PREFIX=/opt/w"]
    root = tmp_path / "opt/w"
    make("install", *place)
    assert "/opt/w/bin/warpkin" in (root / JOBS / "classify.sbatch").read_text()
    for file in files_under(root):
        assert str(tmp_path).encode() not in (root / file).read_bytes()

    dropped = root / JOBS / "of an earlier version.sh"
    dropped.touch()
    with open(root / "share/warpkin/installed-files", "a") as manifest:
        print(dropped.relative_to(root), file=manifest)
    make("install", *place)
    assert not dropped.exists()

    others = {Path("bin/other"), Path(JOBS, "mine.sbatch")}
    for file in others:
        (root / file).touch()
    make("uninstall", *place)
    assert files_under(root) == others
    assert not (root / "share/doc/warpkin").exists()
    assert "is not installed" in make("uninstall", *place, run=execute).err


@pytest.mark.parametrize("name", ["relative", "/a&b", "/it's"])
def test_a_prefix_that_scripts_could_not_hold_is_refused(tmp_path, name):
    run = make("install", f"DESTDIR={tmp_path}/", f"PREFIX={name}", run=execute)
    assert run.code != 0
    assert f"cannot use '{name}'" in run.err
    assert not os.listdir(tmp_path)


def test_a_program_that_does_not_start_is_not_installed(tmp_path):
    write_script(tmp_path / "build/warpkin", "exit 127")
    run = make("install", f"PREFIX={tmp_path}/p", build=tmp_path / "build", run=execute)
    assert run.code != 0
    assert "does not start" in run.err
    assert not (tmp_path / "p").exists()


@pytest.mark.sample(cpu=1)
def test_a_quick_build_is_built_in_full_before_it_is_installed(tmp_path):
    """The compiler only notes its arguments and writes empty files, so the program is empty."""
    compiler = write_script(
        tmp_path / "bin/cc",
        f"""[[ $1 != -dump* ]] || exec cc "$@"
        echo "$*" >>{tmp_path}/calls
        while (($#)); do [[ $1 != -o ]] || : >"$2"; shift; done""",
    )
    settings = [f"BUILD={tmp_path}/build", "CCACHE="]
    env = {"MAKEFLAGS": "", "QUICK": "", "CUDA": "0", "OBJCOPY": "true"}
    succeed(["make", "-C", ROOT, *settings, "QUICK=1", f"CC={compiler}", "LDFLAGS=-Lkept"], env)
    write_script(tmp_path / "build/warpkin", f'exec {shlex.quote(str(PROGRAM))} "$@"')
    untuned = [line for line in (tmp_path / "calls").read_text().splitlines() if "-O1 -g0" in line]
    (tmp_path / "calls").unlink()

    run = execute(["make", "-C", ROOT, *settings, "install", f"PREFIX={tmp_path}/p"], env)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert "-O1 -g0" not in "".join(calls)
    assert sum(" -c " in line for line in calls) == len(untuned)
    assert f"-Lkept -o {tmp_path}/build/warpkin" in calls[-1]
    assert ((tmp_path / "build/warpkin").stat().st_size, run.code) == (0, 2)
    assert not (tmp_path / "build/quick.mk").exists()
    assert not (tmp_path / "p").exists()


def rendered(prefix):
    run = succeed(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=999n", prefix / MAN_PAGE])
    assert run.err == ""
    return run.out


@needs("groff")
@pytest.mark.sample(cpu=1)
def test_the_man_page_says_all_that_the_help_does(prefix, helps):
    page = rendered(prefix)
    assert f"warpkin {VERSION}" in page
    parts = re.split(r"^   (\w+)\n", page, flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    assert list(sections) == list(helps)
    flowed = " ".join(page.split())
    for name, text in helps.items():
        assert options_in(text) <= set(re.findall(r"-[\w-]+", sections[name]))
        for line in text.removeprefix("usage: ").splitlines():
            assert " ".join(line.split()) in flowed


def complete(prefix, *lines):
    """What Tab offers at the end of each line."""
    script = [f"source {shlex.quote(str(prefix / COMPLETION))}"]
    for line in lines:
        words = line.split(" ")
        script += [
            f"COMP_WORDS=(warpkin {shlex.join(words)}) COMP_CWORD={len(words)}",
            '_warpkin warpkin "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}"',
        ]
    env = {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    run = succeed(["bash", "-uc", "\n".join(script)], env)
    assert run.err == ""
    return [set(line.split()) for line in run.out.splitlines()]


def test_completion_offers_every_command_and_option(prefix, helps):
    commands, *options = complete(prefix, "", *(f"{name} -" for name in helps))
    assert commands == set(helps)
    assert options == [options_in(text) | {"--help"} for text in helps.values()]


def test_completion_offers_values_and_otherwise_leaves_files_to_bash(prefix):
    offers = {
        "cla": "classify",
        "--v": "--version",
        "help kn": "knn",
        "generate c": "cbf",
        "knn --precision ": "f32 f64",
        "knn --precision = f6": "f64",
        "knn --backend ": "auto cuda cpu reference",
        "knn --metric dt": "dtw dtw-i",
        "knn --znorm --sq": "--squared",
        "classify --folds ": "loo",
        "knn --train ": "",
        "knn -o ": "",
        "info ": "",
    }
    assert complete(prefix, *offers) == [set(words.split()) for words in offers.values()]


@needs("groff")
def test_a_new_command_reaches_the_man_page_and_completion(tmp_path):
    row = f"  {'--flavour sweet|sour':28} .a C:\\path"
    write_script(
        tmp_path / "build/warpkin",
        f"""case $* in
        --help) {shlex.quote(str(PROGRAM))} --help | sed '/^  knn/a\\  taste      Try it' ;;
        *taste*) printf '%s\\n' 'usage: warpkin taste [options]' '' 'Try it.' '' '{row}' ;;
        *) exec {shlex.quote(str(PROGRAM))} "$@" ;;
        esac""",
    )
    make("install", f"PREFIX={tmp_path}", build=tmp_path / "build")
    assert "--flavour sweet|sour .a C:\\path" in " ".join(rendered(tmp_path).split())
    offers = complete(tmp_path, "ta", "taste --f", "taste --flavour s")
    assert offers == [{"taste"}, {"--flavour"}, {"sweet", "sour"}]


@needs("modulecmd")
def test_the_module_loads_its_dependencies_and_the_program(prefix, tmp_path):
    (tmp_path / "mpi").mkdir()
    (tmp_path / "mpi/5").write_text("#%Module\n")
    script = 'eval "$(modulecmd bash load warpkin)"; type -P warpkin; echo "$LOADEDMODULES"'
    env = {"MODULEPATH": f"{prefix}/share/modulefiles:{tmp_path}", "LOADEDMODULES": ""}
    found = succeed(["bash", "-c", script], env).out.splitlines()
    assert found == [f"{prefix}/bin/warpkin", f"mpi/5:warpkin/{VERSION}"]


def test_the_recipes_name_this_version():
    for recipe in [ROOT / "jobs/warpkin.def", *ROOT.glob("jobs/spack/**/package.py")]:
        named = re.findall(r'(?:warpkin-|version\(")(\d+(?:\.\d+)+)', recipe.read_text())
        assert set(named) == {VERSION}, recipe


def git(folder, *words):
    settings = ["user.name=test", "user.email=test@localhost", "commit.gpgsign=false"]
    return succeed(["git", "-C", folder, *(w for one in settings for w in ("-c", one)), *words])


@needs("git")
@pytest.mark.sample(cpu=1)
def test_the_archive_depends_on_the_commit_alone_and_is_enough_to_install_from(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    for name in ("docs", "io", "jobs", "kernels", "mpi", "src", "tests"):
        shutil.copytree(ROOT / name, first / name)
    for name in ("Makefile", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, first)
    git(first, "init")
    git(first, "add", ".")
    git(first, "commit", "-m", "All")
    git(tmp_path, "clone", "-c", "tar.umask=077", "-c", "core.autocrlf=true", first, second)
    for script in ("Makefile", "jobs/install.mk", "jobs/toolchain.mk", "jobs/install/dist.sh"):
        shutil.copy(first / script, second / script)  # as they were before autocrlf
    (second / "stray.txt").touch()

    assert make("dist", source=first, build="build").err == ""
    assert "uncommitted" in make("dist", source=second, build="build", umask=0o077).err
    packed = (first / "build" / ARCHIVE).read_bytes()
    assert packed == (second / "build" / ARCHIVE).read_bytes()
    assert packed[4:8] == bytes(4)  # gzip's own time

    with tarfile.open(first / "build" / ARCHIVE) as archive:
        names = {member.name for member in archive if member.isfile()}
    assert names == {f"warpkin-{VERSION}/{name}" for name in git(first, "ls-files").out.split()}
    succeed(["tar", "-xzf", first / "build" / ARCHIVE, "-C", first])
    unpacked = first / f"warpkin-{VERSION}"
    assert "not a git checkout" in make("dist", source=unpacked, build="build", run=execute).err
    make("install", f"PREFIX={tmp_path}/p", source=unpacked)
    assert succeed([tmp_path / "p/bin/warpkin", "--version"]).out == f"warpkin {VERSION}\n"


def test_setup_installs_nothing_under_make_n(tmp_path):
    (tmp_path / "jobs").mkdir()
    shutil.copy(ROOT / "jobs/setup.sh", tmp_path / "jobs")
    (tmp_path / "Makefile").write_text(
        "all:\n\t+@PATH=$(TOOLS) jobs/setup.sh build bash -c 'exit 0'"
    )
    for name in ("bash", "dirname"):  # too few to build with, or to install anything
        (tmp_path / name).symlink_to(shutil.which(name))
    assert make("-n", f"TOOLS={tmp_path}", source=tmp_path, run=execute).code == 0
    assert make(f"TOOLS={tmp_path}", source=tmp_path, run=execute).code != 0
