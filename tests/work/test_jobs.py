"""`gpuenv run` as a place to work in: what a job sees, what lasts, and what happens around it."""

import json
import os

import pytest
from kit.project import GPUENV, finish
from kit.sources import write_source

pytestmark = pytest.mark.usefixtures("namespaces")


def run(project, script, *options, **more):
    return project.gpuenv("run", *options, project.recipe, "sh", "-c", script, **more)


def git(project, *arguments):
    project.execute("git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments).succeeded()


def test_a_write_outside_the_project_fails_as_read_only(app):
    places = ["../ckpt", "/scratch", "/var/tmp/ckpt", "/usr/local/ckpt", "/dev/ckpt", "/run/ckpt", app.home]
    for place in places:
        assert "Read-only file system" in run(app, f"mkdir -p {place}").stderr, place
    run(app, "echo a >/tmp/a && test -w /dev/shm && echo a >/dev/null").succeeded()


def test_home_lasts_through_rebuilds_and_pruning_and_is_announced_once(app):
    first = run(app, "echo kept >~/ckpt; echo $HOME").succeeded()
    home = app.prefix.with_name("app.home")
    assert first.stdout == f"{home}\n" and f"Made {home}" in first.stderr
    app.build("packages: [app==2]", "--rebuild").succeeded()
    app.gpuenv("cache", "prune", "--all").succeeded()
    again = run(app, "cat ~/ckpt").succeeded()
    assert (again.stdout, again.stderr, (home / "ckpt").read_text()) == ("kept\n", "", "kept\n")


def test_a_prefix_in_a_read_only_place_gets_a_home_among_the_users_data(app):
    app.build().succeeded()
    read_only = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", app.prefix.parent, app.prefix.parent]
    app.execute(*read_only, GPUENV, "run", "app.yaml", "sh", "-c", "touch ~/ckpt").succeeded()
    assert len(list(app.home.glob(".local/share/gpuenv/homes/*/ckpt"))) == 1


def test_what_is_bound_in_the_callers_home_is_at_the_same_place_in_the_jobs(app):
    (app.root / ".cache/models").mkdir(parents=True)
    script = "touch ~/.cache/models/new && test ~/project/app.yaml -ef app.yaml"
    run(app, script, "--bind", app.root / ".cache/models", env={"HOME": app.root}).succeeded()
    assert (app.root / ".cache/models/new").exists()


@pytest.mark.parametrize("environment", ["../../app.yaml", "../../.gpuenv/app"])
def test_from_a_subfolder_the_whole_project_is_there(app, environment):
    (below := app.folder / "src/deep").mkdir(parents=True)
    app.build().succeeded()
    app.gpuenv("run", environment, "touch", "../../result", cwd=below).succeeded()
    assert (app.folder / "result").exists()


def test_so_is_the_repository_around_the_recipe_and_that_of_a_worktree(app):
    git(app, "init", "-q")
    git(app, "commit", "-q", "--allow-empty", "-m", "first")
    git(app, "worktree", "add", "-q", app.root / "tree")
    for top in (app.folder, app.root / "tree"):
        (top / "env").mkdir()
        (top / "env/app.yaml").write_text("packages: [app]")
        script = "touch ../result && git log --format=%s"
        assert app.gpuenv("run", "app.yaml", "sh", "-c", script, cwd=top / "env").stdout == "first\n"
        assert (top / "result").exists()


def test_a_home_that_is_a_repository_is_not_the_project(app):
    git(app, "init", "-q", app.root)
    assert run(app, "test -e ../.git", env={"HOME": app.root}).status == 1


def test_links_that_the_user_made_are_followed_and_tracked_ones_are_not(app):
    for name in ("disk/data", "disk/coco", "private", "deep"):
        (app.root / name).mkdir(parents=True)
        (app.root / name / "file").write_text(name)
    (app.root / "mount").symlink_to("disk")
    links = {"data": "../mount/data", "sets/coco": app.root / "disk/coco", "tracked": app.root / "private"}
    for name, target in (links | {"a/b/c/far": app.root / "deep", "root": "/", "gone": "/nowhere"}).items():
        (app.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (app.folder / name).symlink_to(target)
    git(app, "init", "-q")
    git(app, "add", "tracked")
    result = run(
        app, "cat data/file sets/coco/file tracked/file a/b/c/far/file; touch data/new; test ! -e /opt"
    )
    assert result.succeeded().stdout == "disk/datadisk/coco"
    assert (app.root / "disk/data/new").exists()
    assert run(app, "cat tracked/file", "--bind", "tracked").stdout == "private"


def test_a_bind_may_go_through_a_link_that_the_project_uses_too(app):
    for name in ("data", "ckpt"):
        (app.root / "disk" / name).mkdir(parents=True)
    (app.home / "work").symlink_to(app.root / "disk")
    (app.folder / "data").symlink_to(app.home / "work/data")
    script = f"touch ~/work/ckpt/a {app.home}/work/ckpt/b && ! touch ../outside"
    run(app, script, "--bind", app.home / "work/ckpt").succeeded()
    assert sorted(os.listdir(app.root / "disk/ckpt")) == ["a", "b"]


def test_a_bind_that_cannot_be_made_is_an_error_and_never_drops_the_sandbox(app):
    run(app, "touch ../outside", "--bind", f"{app.home}:/usr/absent").failed(1, "a bind cannot be made")
    assert not (app.root / "outside").exists()


def test_what_is_read_only_stays_so_through_a_link_and_through_the_home(app):
    (app.root / "raw/coco").mkdir(parents=True)
    (app.folder / "coco").symlink_to(app.root / "raw/coco")
    binds = ["--bind", app.root, "--bind", f"{app.root}/raw:ro"]
    for place in ("coco", "~/raw", "~/raw/coco", "~/project/.gpuenv/app/bin"):
        assert "Read-only" in run(app, f"touch {place}/new", *binds, env={"HOME": app.root}).stderr, place
    run(app, "touch ~/new ~/project/new", *binds, env={"HOME": app.root}).succeeded()


def test_a_path_works_as_the_callers_shell_spells_it(app):
    (app.root / "alias").symlink_to("project")
    run(app, f"touch {app.root}/alias/result", env={"PWD": app.root / "alias"}).succeeded()
    assert (app.folder / "result").exists()


def test_past_a_limit_links_are_not_followed_and_that_is_said(app):
    for number in range(70):
        (app.home / str(number)).touch()
        (app.folder / f"link-{number:02}").symlink_to(app.home / str(number))
    assert "were not followed" in run(app, "cat link-00").succeeded().stderr


@pytest.mark.parametrize(
    "variables", ["[SECRET_TOKEN, 'WANDB_*', SET=a]", "{SECRET_TOKEN: , 'WANDB_*': , SET: a}"]
)
def test_the_recipe_gives_binds_and_variables_and_the_command_line_wins(app, variables):
    for folder in (app.home / "models", app.root / "data"):
        folder.mkdir()
    app.write(f"packages: [app]\nsandbox:\n  bind: [~/models, '../data:/data:ro']\n  env: {variables}")
    script = "touch ~/models/new; touch /data/new; echo $SECRET_TOKEN $WANDB_MODE $SET"
    env = {"SECRET_TOKEN": "s", "WANDB_MODE": "offline"}
    result = run(app, script, env=env, cwd=app.home)
    assert result.stdout == "s offline a\n" and "/data/new': Read-only" in result.stderr
    assert (app.home / "models/new").exists()
    by_prefix = app.gpuenv("run", app.prefix, "--env", "SET=b", "sh", "-c", script, env=env)
    assert by_prefix.stdout == "s offline b\n"


def test_a_change_to_the_sandbox_key_needs_no_build_and_a_bad_one_is_named(app):
    run(app, ":").succeeded()
    app.write("packages: [app==1]\nsandbox: {env: A=b}")
    result = run(app, "echo $A")
    assert (result.stdout, result.stderr) == ("b\n", "")
    for value, words in {
        "{bind: absent}": "No such file",
        "{bind: 'a:b'}": "app.yaml:2",
        "{bind: [~]}": "put it in quotes",
        "of": "off",
    }.items():
        app.write(f"packages: [app==1]\nsandbox: {value}")
        run(app, ":").failed(2, words)


@pytest.mark.parametrize(
    ("key", "options"), [("", ["--no-sandbox"]), ("sandbox: off", []), ("sandbox: no", [])]
)
def test_without_the_sandbox_a_job_has_the_activation_and_all_of_the_host(app, key, options):
    app.write(f"packages: [app]\nenv: {{A: recipe}}\n{key}")
    result = run(app, "touch ~/a ../b; echo $A $SECRET $PATH; app", *options, env={"SECRET": "s", "A": "x"})
    assert result.stdout == f"recipe s {app.prefix}/bin:/usr/bin:/bin\n{app.prefix}\n"
    assert (app.home / "a").exists() and (app.root / "b").exists()
    run(app, ":", *options, "--no-network").failed(2, "--no-network needs the sandbox")
    required = run(app, "touch ../b", *options, "--require-sandbox")
    assert ("forbids" if options else "Read-only") in required.stderr


def test_settings_pass_and_secrets_and_redirections_are_dropped_and_listed(app):
    (app.home / "real.pem").write_text("authority\n")
    (app.home / "ca.pem").symlink_to("real.pem")
    run(app, ":").succeeded()
    passed = ["HTTPS_PROXY", "SLURM_JOB_ID", "RANK", "OMP_NUM_THREADS", "NCCL_DEBUG", "MASTER_ADDR"]
    dropped = ["HF_TOKEN", "SLURM_JWT", "NCCL_HOME", "PYTHONPATH", "PYTHONHOME", "LD_AUDIT_", "CUDA_HOME"]
    env = dict.fromkeys(passed + dropped, "1") | {"SSL_CERT_FILE": app.home / "ca.pem"}
    result = run(app, 'cat "$SSL_CERT_FILE"; env', "-v", env=env).succeeded()
    inside = {line.partition("=")[0] for line in result.stdout.splitlines()}
    assert {"authority", *passed} <= inside and not inside & set(dropped)
    assert set(dropped) <= set(result.stderr.split()) and not set(passed) & set(result.stderr.split())

    (app.root / "site").mkdir()
    (app.root / "site/ours.yaml").write_text("sandbox: {pass: [SITE_*]}")
    assert run(app, "echo $SITE_A", env={"SITE_A": "1", "GPUENV_RECIPES": app.root / "site"}).stdout == "1\n"


@pytest.mark.parametrize(
    "own",
    [["app.yaml"], ["--gpus", "0", "-q", "app.yaml", "--env", "A", "--env=B"], ["app.yaml", "--"]],
    ids=" ".join,
)
def test_all_that_follows_the_commands_name_is_the_commands(app, own):
    words = ["--gpus", "2", "-v", "--json", "--", "--help", ""]
    (app.folder / "train.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    assert app.gpuenv("run", *own, "python", "train.py", *words).succeeded().json == words
    assert app.gpuenv("run", *own, "no-such-program", "--json").failed(127).stdout == ""


def start_job(project, *arguments, **options):
    """It imports its late module once its input is closed."""
    code = "import sys; print('started', flush=True); sys.stdin.read(); import app.late, helper, pkgutil"
    job = project.start(GPUENV, "run", *arguments, "python", "-c", code, bufsize=0, **options)
    assert job.stdout.readline() == b"started\n", finish(job).stderr
    return job


@pytest.mark.parametrize("place", [".gpuenv/app", "env", "../elsewhere"])
def test_a_job_keeps_its_environment_through_rebuilds_and_it_is_collected_afterwards(app, place):
    app.add_pythons("3.12.8")
    app.prefix = app.folder / place
    app.build("python: '3.11'\npackages: [app==1]", "--prefix", place).succeeded()
    (app.site_packages / "helper.py").touch()
    job = start_job(app, place)
    app.build("python: '3.12'\npackages: [app==2]", "--prefix", place).succeeded()
    app.build(None, "--prefix", place, "--rebuild").succeeded()
    app.gpuenv("cache", "prune", "--all").succeeded()
    assert app.python("import app.late") == "2"
    assert len(list(app.prefix.parent.glob(".gpuenv-*"))) == 1
    assert finish(job).succeeded().stdout == "1\n"
    app.gpuenv("run", place, "true").succeeded()
    assert not list(app.prefix.parent.glob(".gpuenv-*"))


@pytest.mark.parametrize("why", ["asked", "forbidden"])
def test_a_job_without_the_sandbox_keeps_its_place_and_the_new_prefix_gets_another(app, no_namespaces, why):
    (app.folder / "helper.py").touch()
    job = (
        start_job(app, "--no-sandbox", "app.yaml")
        if why == "asked"
        else start_job(app, "app.yaml", env=no_namespaces)
    )
    built = app.build("packages: [app==2]").succeeded()
    assert built.json["prefix"] == f"{app.prefix}+2"
    assert [finding["code"] for finding in built.findings("warning")] == ["prefix-in-use"]
    assert run(app, "python -c 'import app.late'; echo $HOME").stdout == f"2\n{app.prefix}.home\n"
    app.build(None, "--prefix", app.prefix).failed(2, "a job is running", code="prefix-in-use")
    assert finish(job).succeeded().stdout == "1\n"
    assert app.build().healthy().json["prefix"] == str(app.prefix)
    assert sorted(os.listdir(app.prefix.parent)) == [".gitignore", "app", "app.home"]


def test_a_prefix_that_a_job_writes_into_is_not_replaced_under_it(app):
    (app.folder / "helper.py").touch()
    app.build(None, "--prefix", "env").succeeded()
    for folder in ("env/lib/out", "env/checkpoints"):
        (app.folder / folder).mkdir()
    job = start_job(app, "--bind", "env/lib/out", "env")
    app.build("packages: [app==2]", "--prefix", "env").failed(2, code="prefix-in-use")
    assert finish(job).succeeded().stdout == "1\n"
    job = start_job(app, "--bind", "env/checkpoints", "env")
    app.build(None, "--prefix", "env").succeeded()
    assert finish(job).succeeded().stdout == "1\n"


def test_a_project_that_is_its_own_prefix_is_writable_but_for_the_environment(app):
    app.recipe.rename(app.root / "app.yaml")
    app.gpuenv("build", "../app.yaml", "--prefix", ".").succeeded()
    (app.folder / "helper.py").touch()
    app.build("packages: [app==1]", "--prefix", ".").succeeded()
    result = app.gpuenv("run", ".", "sh", "-c", "mkdir ckpt && touch ckpt/1 && ! touch bin/new").succeeded()
    assert "Read-only" in result.stderr and (app.folder / "ckpt/1").exists()
    job = start_job(app, ".")
    app.build("packages: [app==2]", "--prefix", ".").failed(2, code="prefix-in-use")
    assert finish(job).succeeded().stdout == "1\n"


def test_a_pack_is_not_unpacked_over_a_running_job(app):
    (app.folder / "helper.py").touch()
    for version in "12":
        app.build(f"packages: [app=={version}]", "--pack", f"{version}.pack", "--no-bytecode").succeeded()
    app.execute("sh", "1.pack", "env").succeeded()
    job = start_job(app, "env")
    app.execute("sh", "2.pack", "env").failed(2, "a job is running")
    assert finish(job).succeeded().stdout == "1\n"


@pytest.fixture(params=["in git", "plain"])
def own_code(request, project):
    """The recipe installs the project's own folder, whose build reads all of data/."""
    script = "import os\nresult = {name: open('data/' + name).read() for name in sorted(os.listdir('data'))}"
    write_source(project.folder, "mine", module="value = 1", script=script)
    (project.folder / "data").mkdir()
    (project.folder / "data/a.txt").write_text("a")
    (project.folder / "train.py").write_text("import json, mine; print(json.dumps([mine.value, mine.built]))")
    project.write("packages: [.]")
    if request.param == "in git":
        git(project, "init", "-q")
    return project


def test_a_local_package_is_built_again_only_when_what_its_build_reads_has_changed(own_code):
    def after(change):
        own_code.execute("sh", "-c", change).succeeded()
        result = own_code.gpuenv("run", "app.yaml", "python", "train.py").succeeded()
        return "Built" in result.stderr and json.loads(result.stdout)

    assert after("echo 1 >log.txt") == [1, {"a.txt": "a"}]
    for change in (
        ":",
        "echo 2 >>log.txt",
        "mkdir out; touch out/1.pt",
        "mkdir -p runs/1; cp train.py runs/1/config.py",
        "echo >>train.py",
        "touch module.py",
    ):
        assert not after(change), change
    assert after("printf 'value = 2' >module.py") == [2, {"a.txt": "a"}]
    assert after("printf b >data/a.txt") == [2, {"a.txt": "b"}]
    assert after("printf c >data/c.txt") == [2, {"a.txt": "b", "c.txt": "c"}]
    assert after("rm data/a.txt") == [2, {"c.txt": "c"}]
    assert after("touch new_module.py")
    assert after("mkdir package; touch package/__init__.py")
    assert not after(":")


def test_sixty_four_ranks_that_start_at_once_build_once(own_code):
    script = "python train.py >rank-$RANK.log"
    command = [GPUENV, "run", "app.yaml", "sh", "-c", script]
    ranks = [own_code.start(*command, env={"RANK": rank}) for rank in range(64)]
    messages = "".join(finish(rank).succeeded().stderr for rank in ranks)
    assert (messages.count("Built "), messages.count("Made "), messages.count("warning")) == (1, 1, 0)
    assert len(list(own_code.folder.glob("rank-*.log"))) == 64


@pytest.mark.parametrize("victim", ["lib/python3.11/site-packages/app/late.py", "bin", "pyvenv.cfg"])
def test_a_prefix_that_has_lost_files_is_built_again(app, victim):
    run(app, ":").succeeded()
    app.execute("rm", "-r", app.prefix / victim).succeeded()
    result = run(app, "python -c 'import app.late'").succeeded()
    assert result.stdout == "1\n" and "Built" in result.stderr
