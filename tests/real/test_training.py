"""The guide's job, with real torch and a real model."""

import signal

from guides import Reader


def test_the_job_is_rebuilt_around_while_it_runs_and_resumes_from_its_checkpoint(folder):
    reader = Reader(folder)
    reader.follow("training-job.md")

    # Once its training is interrupted, the job imports modules that it has not used before.
    late = "import csv, transformers.models.t5.modeling_t5 as t5, torch.onnx; print(open(t5.__file__).name)"
    (reader.folder / "job.py").write_text(
        f"try:\n    import train\nexcept KeyboardInterrupt:\n    {late}\n"
        "    import importlib.metadata; print('still', importlib.metadata.version('transformers'))"
    )
    command = "exec env --default-signal gpuenv run recipe.yaml python job.py --steps 100000"
    with reader.start(command) as job:
        try:
            assert job.stdout.readline() == "resumed after step 5\n"
            reader.check("sed -i 's/4.47.1/4.46.3/; s/3.11/3.12/' recipe.yaml", "")
            reader.check("gpuenv build recipe.yaml", "...Built ...")
            assert (reader.folder / ".gpuenv/recipe/lib/python3.12").is_dir()
            job.send_signal(signal.SIGINT)
            output = job.stdout.read()
        finally:
            job.kill()
    assert output.endswith("still 4.47.1\n"), output
    done = int(output.rpartition("step ")[2].partition(":")[0])

    (folder / "bin").mkdir()
    (folder / "bin/srun").symlink_to("/usr/bin/env")
    status, output = reader.run(f"sh job.sh {done + 2}")
    assert status == 0 and f"step {done + 2}:" in output, output
    assert output.partition("\n")[0] in (f"resumed after step {done}", f"resumed after step {done + 1}")
    assert not list(reader.folder.glob(".gpuenv/.gpuenv-*"))
