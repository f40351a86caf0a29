from support.harness import block


def test_a_job_is_waited_for_and_its_id_is_bound(guide):
    results = guide.follow(
        block("#!/bin/bash\nmodule load wavelib/5.4\necho wavelib $WAVELIB", title="job.sh"),
        block("$ sbatch job.sh\nSubmitted batch job 123456"),
        block("$ cat slurm-123456.out\nwavelib 5.4"),
    )
    assert results.statuses == ["passed"] * 3
    assert [job.state for job in results[1].jobs] == ["COMPLETED"]
