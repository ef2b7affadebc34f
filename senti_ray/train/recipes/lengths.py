"""A model's own limit on the length of the texts that it trains on."""

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import PositiveInt

from senti_ray.errors import SentiRayError
from senti_ray.settings import Settings


class LengthLimit(Settings):
    max_tokens: PositiveInt | None = None  # unset, only the corpus's limits hold

    def short_enough(self, table: pa.Table, stage: str, *columns: str) -> pa.Table:
        """Longer rows are left out, since cutting them would teach false endings."""
        if self.max_tokens is None:
            return table
        for name in columns:
            tokens = pc.utf8_split_whitespace(table[name]) if name == "words" else table[name]
            table = table.filter(pc.less_equal(pc.list_value_length(tokens), self.max_tokens))
        if not {"train", "valid"} <= set(table["split"].unique().to_pylist()):
            raise SentiRayError(
                f"too little data: {stage} has too few texts of at most {self.max_tokens} tokens; "
                f"raise {stage}.max_tokens"
            )
        return table
