"""What a method works out once for an ordering."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import finalize

from valleys.ordering.value import Ordering

Function = TypeVar("Function", bound=Callable[..., Any])


def once_per_ordering(function: Function) -> Function:
    """Keep the first result while the ordering lives. It must not refer to the ordering.

    The key is the identity of ``order``, which a copy with other column names shares.
    """
    known: dict[int, Any] = {}

    @wraps(function)
    def recall(ordering: Ordering, *arguments: Any) -> Any:
        if (key := id(ordering.order)) not in known:
            known[key] = function(ordering, *arguments)
            finalize(ordering.order, known.pop, key, None)
        return known[key]

    return cast(Function, recall)
