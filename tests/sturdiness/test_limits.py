"""Input past a stated limit is refused by a process that could not have held it."""

import gzip
import json
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from processes import command, linux_only

pytestmark = linux_only

CAP_BYTES = 1_200_000_000


def capped_run(config):
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    done = command("run", config, "--out", config.with_name("out"), preexec_fn=cap)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert not config.with_name("out").exists()
    return done.stderr


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)


def gzip_of_zeros(path):
    path.write_bytes(gzip.compress(b"0" * 10_000_000) * 300)


def zip_of_zeros(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("prices.csv", b"0" * 60_000_000)


def parquet_of_one_row_repeated(path):
    rows = pa.table({"date": np.full(1_000_000, np.datetime64("2020-01-02")), "close": np.ones(1_000_000)})
    with pq.ParquetWriter(path, rows.schema) as writer:
        for _ in range(60):
            writer.write_table(rows)


def a_new_symbol_on_every_date(path):
    dates = np.datetime64("1950-01-01") + np.arange(20_000).astype("timedelta64[D]")
    path.write_text("date,symbol,close\n" + "".join(f"{date},S{at},1\n" for at, date in enumerate(dates)))


def workbook_with_a_far_cell(path):
    book = openpyxl.Workbook()
    book.active.append(["date", "close"])
    book.active["XFD1048576"] = 1
    book.save(path)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.csv", lambda path: sparse(path, 11_000_000_000), "10,000,000,000 bytes that a file may have"),
        ("a.csv", lambda path: sparse(path, 2_000_000_000), "not enough memory"),
        ("a.csv.gz", gzip_of_zeros, "unpacks to more than"),
        ("a.zip", zip_of_zeros, "unpacks to more than"),
        ("a.parquet", parquet_of_one_row_repeated, "unpacks to more than"),
        ("a.csv", a_new_symbol_on_every_date, "200,000,000 prices"),
        ("a.xlsx", workbook_with_a_far_cell, "reaches to XFD1048576"),
    ],
)
def test_prices(tmp_path, name, write, message):
    write(tmp_path / name)
    (tmp_path / "config.yaml").write_text(json.dumps({"universes": {"a": {"path": name}}}))
    assert message in capped_run(tmp_path / "config.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "1,000,000 characters"),
        ("a: " + "[" * 400_000, "nested more than 20 deep"),
        ("a: &a [*a]", "20 levels"),
        ("k0: &k0 [1]\n" + "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n},' * 30}]\n" for n in range(15)), "200,000 values"),
        (
            "k0: &k0 {a: 1}\n" + "".join(f"k{n + 1}: &k{n + 1} {{<<: [{f'*k{n},' * 30}]}}\n" for n in range(15)),
            "values",
        ),
        ("universes: {a: {source: simulated, size: 1e9}}", "at most 10000"),
        ("universes: {a: {source: simulated, size: 10000, bars: 20000}}", "not enough memory"),
    ],
    ids=["size", "depth", "cycle", "aliases", "merges", "panel", "memory"],
)
def test_configs(tmp_path, text, message):
    config = tmp_path / "config.yaml"
    sparse(config, 5_000_000_000) if text is None else config.write_text(text)
    assert message in capped_run(config)
