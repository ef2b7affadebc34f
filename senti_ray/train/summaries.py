"""A finished stage in words."""

from senti_ray.store import Artifact, Json


def _counts(counts: Json) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items())


def describe(artifact: Artifact) -> str:
    summary = artifact.summary
    if artifact.stage == "corpus":
        return (
            f"{'synthetic, ' * summary['synthetic']}{summary['language']}, "
            f"{sum(summary['pairs'].values()):,} pairs, "
            f"{sum(summary['labelled'].values()):,} labelled texts"
        )
    if artifact.stage == "poles":
        return (
            f"{summary['examples']} labelled by the {summary['labels']}: "
            f"{summary['positive']:,} positive, {summary['negative']:,} negative"
        )
    figures = ", ".join(f"{name} {value:.3f}" for name, value in summary.get("valid", {}).items())
    return f"COLLAPSED ({summary['collapse']}); {figures}" if summary.get("collapse") else figures


def dropped_rows(corpus: Artifact) -> list[str]:
    return [
        f"  {source['name']}: {source['rows']:,} rows"
        + (f"; dropped {_counts(source['dropped'])}" if source["dropped"] else "")
        for source in corpus.summary["sources"]
    ]
