"""The rows of the ALL_ and DBA_ views. Each method is named after its view."""

from collections.abc import Iterator
from typing import Any

from . import temporal
from .catalog import Column, Partition, SchemaObject, Synonym, Table, View
from .container import Container, Rights
from .database import Database
from .errors import OraError
from .storage import DATA_FILE, FIRST_BLOCK

Rows = Iterator[dict[str, Any]]

CHANGED_BY_DML = ("SEGMENTS", "EXTENTS", "TAB_STATISTICS")
BLOCK_BYTES = 8192
LOG_GROUP_TYPES = {
    "ALL": "ALL COLUMN LOGGING",
    "PRIMARY KEY": "PRIMARY KEY LOGGING",
    "UNIQUE": "UNIQUE KEY LOGGING",
    "FOREIGN KEY": "FOREIGN KEY LOGGING",
    "USER": "USER LOG GROUP",
}
TYPE_NAMES = {
    "TIMESTAMP": "TIMESTAMP({scale})",
    "TZ": "TIMESTAMP({scale}) WITH TIME ZONE",
    "LTZ": "TIMESTAMP({scale}) WITH LOCAL TIME ZONE",
    "YM": "INTERVAL YEAR({precision}) TO MONTH",
    "DS": "INTERVAL DAY({precision}) TO SECOND({scale})",
    "OBJECT": "{name}",
}


def yes(truth: object) -> str:
    return "YES" if truth else "NO"


def y(truth: object) -> str:
    return "Y" if truth else "N"


def extent_sizes(blocks: int) -> list[int]:
    sizes: list[int] = []
    while blocks > 0:
        sizes.append(8 if len(sizes) < 16 else 128 if len(sizes) < 79 else 1024)
        blocks -= sizes[-1]
    return sizes


class SchemaViews:
    """One container's dictionary at an SCN, in an edition. Without rights, it shows everything."""

    def __init__(
        self,
        database: Database,
        container: Container,
        edition: str,
        scn: int,
        rights: Rights | None,
    ):
        self.database, self.container, self.catalog = database, container, container.catalog
        self.edition, self.scn, self.rights = edition, scn, rights

    def rows(self, view: str) -> list[dict[str, Any]]:
        if not hasattr(self, "view_" + view.lower()):
            raise OraError(3001, f"this form of the view {view}")
        return list(getattr(self, "view_" + view.lower())())

    def _visible(self, found: SchemaObject) -> bool:
        rights, seen = self.rights, set()
        if not rights or found.owner in (rights.user, "PUBLIC"):
            return True
        target: SchemaObject | None = found
        if isinstance(found, Synonym) and not found.link and rights.any_table:
            return True
        while isinstance(target, Synonym) and not target.link and target.id not in seen:
            seen.add(target.id)
            target = self.catalog.find(
                target.target_owner or "", target.target, self.edition, self.scn
            )
        return bool(
            target and not isinstance(target, Synonym) and rights.sees(target.owner, target.name)
        )

    def _objects(self, all_editions: bool = False) -> Iterator[SchemaObject]:
        for found in self.catalog.objects(self.scn):
            current = all_editions or not found.edition
            current = current or found is self.catalog.find(
                found.owner, found.name, self.edition, self.scn
            )
            if current and self._visible(found):
                yield found

    def _tables(self, dropped: bool = True) -> Iterator[Table]:
        return (t for t in self._objects() if isinstance(t, Table) and (dropped or not t.dropped))

    def view_objects(self, all_editions: bool = False) -> Rows:
        for found in self._objects(all_editions):
            if isinstance(found, Table) and "objects" in found.view_rows:
                yield from found.view_rows["objects"]
                continue
            row = {
                "OWNER": found.owner,
                "OBJECT_NAME": found.name,
                "OBJECT_ID": found.id,
                "OBJECT_TYPE": found.kind,
                "CREATED": found.created,
                "LAST_DDL_TIME": found.changed,
                "TIMESTAMP": temporal.format_moment(found.changed, "YYYY-MM-DD:HH24:MI:SS"),
                "STATUS": "VALID",
                "TEMPORARY": "N",
                "GENERATED": "N",
                "SECONDARY": "N",
                "NAMESPACE": 1,
                "EDITION_NAME": found.edition,
                "SHARING": "NONE",
                "ORACLE_MAINTAINED": y(found.owner == "SYS" and found.id < 1000),
            }
            if isinstance(found, Table):
                found.view_rows["objects"] = [row | part for part in self._table_objects(found)]
                yield from found.view_rows["objects"]
            else:
                yield row | {
                    "EDITIONABLE": None if found.kind == "SEQUENCE" else y(found.owner != "PUBLIC")
                }

    def _table_objects(self, table: Table) -> Rows:
        def part(kind: str, number: int, data_id: int | None, **more: Any) -> dict[str, Any]:
            return {"OBJECT_TYPE": kind, "OBJECT_ID": number, "DATA_OBJECT_ID": data_id} | more

        yield part("TABLE", table.id, table.data_id, TEMPORARY=y(table.temporary))
        if table.query:
            yield part("MATERIALIZED VIEW", table.view_id, None, NAMESPACE=19)
        for one in table.partitions:
            yield part("TABLE PARTITION", one.id, one.data_id, SUBOBJECT_NAME=one.name)
            for sub in one.subpartitions:
                yield part("TABLE SUBPARTITION", sub.id, sub.data_id, SUBOBJECT_NAME=sub.name)
        for index in table.indexes:
            names = {"OWNER": index.owner, "OBJECT_NAME": index.name}
            yield part(
                "INDEX",
                index.id,
                index.data_id,
                NAMESPACE=4,
                GENERATED=y(index.name.startswith("SYS_")),
                **names,
            )
        for trigger in table.triggers:
            yield part(
                "TRIGGER",
                trigger.id,
                None,
                NAMESPACE=3,
                OWNER=trigger.owner,
                OBJECT_NAME=trigger.name,
            )
        for column in table.columns:
            if column.lob_id:
                yield part(
                    "LOB",
                    column.lob_id,
                    column.lob_id,
                    NAMESPACE=8,
                    GENERATED="Y",
                    OBJECT_NAME=_lob_name(table, column),
                )

    def view_objects_ae(self) -> Rows:
        return self.view_objects(all_editions=True)

    def view_synonyms(self) -> Rows:
        for found in self._objects():
            if isinstance(found, Synonym):
                yield {
                    "OWNER": found.owner,
                    "SYNONYM_NAME": found.name,
                    "TABLE_OWNER": found.target_owner,
                    "TABLE_NAME": found.target,
                    "DB_LINK": found.link,
                    "ORIGIN_CON_ID": self.container.id,
                }

    def _views(self, all_editions: bool = False) -> Iterator[tuple[View, dict[str, Any]]]:
        for found in self._objects(all_editions):
            if isinstance(found, View):
                yield (
                    found,
                    {"OWNER": found.owner, "VIEW_NAME": found.name, "EDITION_NAME": found.edition},
                )

    def view_views(self) -> Rows:
        for view, row in self._views():
            text = {"TEXT": view.text, "TEXT_VC": view.text[:4000], "TEXT_LENGTH": len(view.text)}
            yield (
                row
                | text
                | {
                    "EDITIONING_VIEW": y(view.table),
                    "READ_ONLY": "N",
                    "ORIGIN_CON_ID": self.container.id,
                }
            )

    def view_editioning_views(self, all_editions: bool = False) -> Rows:
        return (row | {"TABLE_NAME": v.table} for v, row in self._views(all_editions) if v.table)

    def view_editioning_views_ae(self) -> Rows:
        return self.view_editioning_views(all_editions=True)

    def _mapped(self, view: View) -> Iterator[tuple[int, str, Table, Column]]:
        """The mapping is kept by name, so a column that was renamed or dropped vanishes."""
        table = self.catalog.get((view.owner, view.table or "", None), self.scn)
        for position, (logical, physical) in enumerate(view.mapping.items(), 1):
            if isinstance(table, Table) and any(c.name == physical for c in table.columns):
                yield position, logical, table, table.column(physical)

    def view_editioning_view_cols(self, all_editions: bool = False) -> Rows:
        for view, row in self._views(all_editions):
            for position, logical, table, column in self._mapped(view):
                yield row | {
                    "VIEW_COLUMN_ID": position,
                    "VIEW_COLUMN_NAME": logical,
                    "TABLE_COLUMN_ID": _position(table.display_order, column),
                    "TABLE_COLUMN_NAME": column.name,
                }

    def view_editioning_view_cols_ae(self) -> Rows:
        return self.view_editioning_view_cols(all_editions=True)

    def view_editions(self) -> Rows:
        editions = self.catalog.editions(self.scn)
        for parent, name in zip((None, *editions.line), editions.line, strict=False):
            yield {
                "EDITION_NAME": name,
                "PARENT_EDITION_NAME": parent,
                "USABLE": yes(name not in editions.unusable),
            }

    def view_mviews(self) -> Rows:
        for table in self._tables():
            if table.query:
                names = {
                    "OWNER": table.owner,
                    "MVIEW_NAME": table.name,
                    "CONTAINER_NAME": table.name,
                }
                yield names | {"QUERY": table.query, "QUERY_LEN": len(table.query)}

    def view_tables(self) -> Rows:
        for table in self._tables(dropped=False):
            analyzed = table.analyzed_rows is not None
            yield _names(table) | {
                "TABLESPACE_NAME": "USERS" if table.data_id else None,
                "STATUS": "VALID",
                "LOGGING": yes(table.logging) if table.data_id else None,
                "NUM_ROWS": table.analyzed_rows,
                "BLOCKS": sum(table.heap.blocks(s.data_id or 0) for s in table.segments())
                if analyzed
                else None,
                "AVG_ROW_LEN": 10 * len(table.columns) if analyzed else None,
                "LAST_ANALYZED": table.changed if analyzed else None,
                "PARTITIONED": yes(table.scheme),
                "IOT_TYPE": "IOT" if table.index_organized else None,
                "TEMPORARY": y(table.temporary),
                "SECONDARY": "N",
                "ROW_MOVEMENT": "ENABLED" if table.row_movement else "DISABLED",
                "COMPRESSION": "ENABLED" if table.compressed else "DISABLED",
                "HAS_IDENTITY": yes(any(column.identity for column in table.columns)),
                "SEGMENT_CREATED": "YES",
                "DEFAULT_COLLATION": "USING_NLS_COMP",
                **dict.fromkeys(("NESTED", "DROPPED", "READ_ONLY", "EXTERNAL", "HYBRID"), "NO"),
            }

    def view_tab_statistics(self) -> Rows:
        yield from (row | {"OBJECT_TYPE": "TABLE"} for row in self.view_tables())
        gathered = self.database.started if self.database.fixed_object_statistics else None
        for name in ("X$KCCLE", "X$LOGMNR_CONTENTS"):
            yield {
                "OWNER": "SYS",
                "TABLE_NAME": name,
                "OBJECT_TYPE": "FIXED TABLE",
                "LAST_ANALYZED": gathered,
            }

    def _column(self, column: Column) -> dict[str, Any]:
        type_, codec = column.type, self.database.codec
        text = type_.family == "text" and bool(type_.length)
        characters = text or type_.kind in ("CLOB", "NCLOB", "LONG")
        return {
            "COLUMN_NAME": column.name,
            "QUALIFIED_COL_NAME": column.name,
            "DATA_TYPE": TYPE_NAMES.get(type_.kind, type_.kind).format(**type_._asdict()),
            "DATA_TYPE_OWNER": "SYS" if type_.kind in ("XMLTYPE", "OBJECT") else None,
            "DATA_LENGTH": codec.byte_length(type_),
            "DATA_PRECISION": type_.precision,
            "DATA_SCALE": type_.scale,
            "NULLABLE": y(column.nullable),
            "DEFAULT_LENGTH": len(column.default) if column.default else None,
            "DATA_DEFAULT": column.default,
            "CHARACTER_SET_NAME": ("NCHAR_CS" if type_.national else "CHAR_CS")
            if characters
            else None,
            "CHAR_COL_DECL_LENGTH": type_.length if text else None,
            "CHAR_LENGTH": type_.length if text else 0,
            "CHAR_USED": ("C" if type_.in_characters else "B") if text else None,
            "COLLATION": column.collation if text else None,
            "HIDDEN_COLUMN": yes(column.invisible or column.system),
            "VIRTUAL_COLUMN": yes(column.virtual),
            "USER_GENERATED": yes(not column.system),
            "DEFAULT_ON_NULL": yes(column.default_on_null),
            "IDENTITY_COLUMN": yes(column.identity),
        }

    def _table_columns(self, table: Table) -> Rows:
        internal = 0
        for column in table.columns:
            internal += 1
            row = _names(table) | self._column(column)
            row["COLUMN_ID"] = _position(table.display_order, column)
            row["SEGMENT_COLUMN_ID"] = _position(table.storage_order, column)
            if column.type.kind == "XMLTYPE":
                virtual = yes(self.database.switches.xml_virtual)
                yield row | {
                    "INTERNAL_COLUMN_ID": internal,
                    "SEGMENT_COLUMN_ID": None,
                    "VIRTUAL_COLUMN": virtual,
                }
                internal += 1
                storage = Column(
                    f"SYS_NC{internal:05}$", column.type._replace(kind="BLOB"), 0, system=True
                )
                row |= self._column(storage)
            row["INTERNAL_COLUMN_ID"] = internal
            yield row

    def view_tab_cols(self) -> Rows:
        key = ("columns", self.database.switches.xml_virtual)
        for table in self._tables():
            if key not in table.view_rows:
                table.view_rows[key] = list(self._table_columns(table))
            yield from table.view_rows[key]
        for view, _ in self._views():
            for position, logical, _, column in self._mapped(view):
                ids = dict.fromkeys(
                    ("COLUMN_ID", "SEGMENT_COLUMN_ID", "INTERNAL_COLUMN_ID"), position
                )
                yield _names(view) | self._column(column._replace(name=logical, default=None)) | ids

    def view_tab_columns(self) -> Rows:
        return (row for row in self.view_tab_cols() if row["USER_GENERATED"] == "YES")

    def view_encrypted_columns(self) -> Rows:
        for table in self._tables(dropped=False):
            for column in table.columns:
                if column.encrypted:
                    yield _names(table) | {
                        "COLUMN_NAME": column.name,
                        "ENCRYPTION_ALG": "AES 192 bits key",
                        "SALT": "YES",
                    }

    def view_lobs(self) -> Rows:
        for table in self._tables():
            for column in table.columns:
                if column.lob_id:
                    yield _names(table) | {
                        "COLUMN_NAME": column.name,
                        "SEGMENT_NAME": _lob_name(table, column),
                        "IN_ROW": yes(column.in_row),
                        "SECUREFILE": yes(not column.basicfile),
                        "PARTITIONED": yes(table.scheme),
                        "LOGGING": yes(table.logging),
                        **dict.fromkeys(("ENCRYPT", "COMPRESSION", "DEDUPLICATION"), "NO"),
                    }

    def view_part_tables(self) -> Rows:
        for table in self._tables():
            if scheme := table.scheme:
                yield _names(table) | {
                    "PARTITIONING_TYPE": scheme.method,
                    "SUBPARTITIONING_TYPE": table.subscheme.method if table.subscheme else "NONE",
                    "PARTITION_COUNT": 1048575 if scheme.interval else len(table.partitions),
                    "PARTITIONING_KEY_COUNT": len(scheme.slots),
                    "INTERVAL": scheme.interval and scheme.interval[0],
                    "AUTOLIST": yes(scheme.automatic),
                }

    def view_tab_partitions(self) -> Rows:
        for table in self._tables():
            for position, part in enumerate(table.partitions, 1):
                yield _partition(table, part, position) | {
                    "COMPOSITE": yes(part.subpartitions),
                    "SUBPARTITION_COUNT": len(part.subpartitions),
                }

    def view_tab_subpartitions(self) -> Rows:
        for table in self._tables():
            for position, part in enumerate(table.partitions, 1):
                for place, sub in enumerate(part.subpartitions, 1):
                    yield _partition(table, sub, position) | {
                        "PARTITION_NAME": part.name,
                        "SUBPARTITION_NAME": sub.name,
                        "SUBPARTITION_POSITION": place,
                    }

    def view_constraints(self) -> Rows:
        for table in self._tables():
            for constraint in table.constraints:
                index = next((i for i in table.indexes if i.id == constraint.index_id), None)
                condition = constraint.condition
                if constraint.kind == "N":
                    condition = f'"{table.at_slot(constraint.slots[0]).name}" IS NOT NULL'
                yield _names(table) | {
                    "CONSTRAINT_NAME": constraint.name,
                    "CONSTRAINT_TYPE": constraint.kind.replace("N", "C"),
                    "SEARCH_CONDITION": condition,
                    "SEARCH_CONDITION_VC": condition,
                    "DELETE_RULE": constraint.on_delete if constraint.parent else None,
                    "STATUS": "ENABLED" if constraint.enabled else "DISABLED",
                    "DEFERRABLE": "DEFERRABLE" if constraint.deferrable else "NOT DEFERRABLE",
                    "DEFERRED": "IMMEDIATE",
                    "VALIDATED": "VALIDATED" if constraint.validated else "NOT VALIDATED",
                    "GENERATED": _generated(constraint.name),
                    "LAST_CHANGE": table.changed,
                    "INDEX_OWNER": index and index.owner,
                    "INDEX_NAME": index and index.name,
                    "ORIGIN_CON_ID": self.container.id,
                }

    def view_cons_columns(self) -> Rows:
        for table in self._tables():
            for constraint in table.constraints:
                for position, slot in enumerate(constraint.slots, 1):
                    yield _names(table) | {
                        "CONSTRAINT_NAME": constraint.name,
                        "COLUMN_NAME": table.at_slot(slot).name,
                        "POSITION": None if constraint.kind in "NC" else position,
                    }

    def view_indexes(self) -> Rows:
        for table in self._tables(dropped=False):
            for index in table.indexes:
                computed = any(table.at_slot(slot).virtual for slot in index.slots)
                kind = "FUNCTION-BASED NORMAL" if computed else "NORMAL"
                yield {
                    "OWNER": index.owner,
                    "INDEX_NAME": index.name,
                    "INDEX_TYPE": "IOT - TOP" if index == table.top_index else kind,
                    "TABLE_OWNER": table.owner,
                    "TABLE_NAME": table.name,
                    "TABLE_TYPE": "TABLE",
                    "UNIQUENESS": "UNIQUE" if index.unique else "NONUNIQUE",
                    "STATUS": "VALID",
                    "FUNCIDX_STATUS": "ENABLED" if computed else None,
                    "GENERATED": y(index.name.startswith("SYS_")),
                    "VISIBILITY": "VISIBLE",
                    "CONSTRAINT_INDEX": yes(index.implicit),
                    "TEMPORARY": y(table.temporary),
                    **dict.fromkeys(("PARTITIONED", "DROPPED"), "NO"),
                }

    def view_ind_columns(self) -> Rows:
        for table in self._tables():
            for index in table.indexes:
                for position, column in enumerate(map(table.at_slot, index.slots), 1):
                    formula = column.default if column.virtual else None
                    descending = column.system and any(
                        formula == f'"{c.name}"' for c in table.columns
                    )
                    yield {
                        "INDEX_OWNER": index.owner,
                        "INDEX_NAME": index.name,
                        "TABLE_OWNER": table.owner,
                        "TABLE_NAME": table.name,
                        "COLUMN_NAME": column.name,
                        "COLUMN_POSITION": position,
                        "COLUMN_LENGTH": self.database.codec.byte_length(column.type),
                        "COLUMN_EXPRESSION": formula,
                        "DESCEND": "DESC" if descending else "ASC",
                    }

    def view_ind_expressions(self) -> Rows:
        return (row for row in self.view_ind_columns() if row["COLUMN_EXPRESSION"])

    def view_log_groups(self) -> Rows:
        for table in self._tables():
            for group in table.log_groups:
                yield _names(table) | {
                    "LOG_GROUP_NAME": group.name,
                    "LOG_GROUP_TYPE": LOG_GROUP_TYPES[group.kind],
                    "ALWAYS": "ALWAYS" if group.always else "CONDITIONAL",
                    "GENERATED": _generated(group.name),
                }

    def view_log_group_columns(self) -> Rows:
        for table in self._tables():
            for group in table.log_groups:
                for position, slot in enumerate(group.slots, 1):
                    yield _names(table) | {
                        "LOG_GROUP_NAME": group.name,
                        "COLUMN_NAME": table.at_slot(slot).name,
                        "POSITION": position,
                        "LOGGING_PROPERTY": "LOG",
                    }

    def view_segments(self) -> Rows:
        for table in self._tables():
            kind = "TABLE SUBPARTITION" if table.subscheme else "TABLE PARTITION"
            for segment in table.segments():
                if sizes := extent_sizes(table.heap.blocks(segment.data_id or 0)):
                    yield {
                        "OWNER": table.owner,
                        "SEGMENT_NAME": (table.top_index or table).name,
                        "PARTITION_NAME": segment.name or None,
                        "SEGMENT_TYPE": "INDEX"
                        if table.top_index
                        else kind
                        if segment.name
                        else "TABLE",
                        "TABLESPACE_NAME": "USERS",
                        "BYTES": sum(sizes) * BLOCK_BYTES,
                        "BLOCKS": sum(sizes),
                        "EXTENTS": len(sizes),
                        "HEADER_BLOCK": FIRST_BLOCK,
                        **dict.fromkeys(("HEADER_FILE", "RELATIVE_FNO", "FILE_ID"), DATA_FILE),
                    }

    def view_extents(self) -> Rows:
        for segment in self.view_segments():
            block = FIRST_BLOCK
            for number, size in enumerate(extent_sizes(segment["BLOCKS"])):
                yield segment | {
                    "EXTENT_ID": number,
                    "BLOCK_ID": block,
                    "BLOCKS": size,
                    "BYTES": size * BLOCK_BYTES,
                }
                block += size

    def view_recyclebin(self) -> Rows:
        for table in self._tables():
            if table.dropped:
                yield {
                    "OWNER": table.owner,
                    "OBJECT_NAME": table.name,
                    "ORIGINAL_NAME": table.dropped[0],
                    "OPERATION": "DROP",
                    "TYPE": "TABLE",
                    "DROPSCN": table.dropped[1],
                    "DROPTIME": temporal.format_moment(table.dropped[2], "YYYY-MM-DD:HH24:MI:SS"),
                    **dict.fromkeys(("CAN_UNDROP", "CAN_PURGE"), "YES"),
                    **dict.fromkeys(("RELATED", "BASE_OBJECT", "PURGE_OBJECT"), table.id),
                }


def _names(found: SchemaObject) -> dict[str, Any]:
    return {"OWNER": found.owner, "TABLE_NAME": found.name}


def _position(order: list[int], column: Column) -> int | None:
    return order.index(column.slot) + 1 if column.slot in order else None


def _generated(name: str) -> str:
    return "GENERATED NAME" if name.startswith("SYS_C") else "USER NAME"


def _lob_name(table: Table, column: Column) -> str:
    return f"SYS_LOB{table.id:010}C{column.slot:05}$$"


def _partition(table: Table, part: Partition, position: int) -> dict[str, Any]:
    return {
        "TABLE_OWNER": table.owner,
        "TABLE_NAME": table.name,
        "PARTITION_NAME": part.name,
        "PARTITION_POSITION": position,
        "HIGH_VALUE": part.high_text,
        "HIGH_VALUE_LENGTH": len(part.high_text or ""),
        "TABLESPACE_NAME": "USERS",
        "LOGGING": yes(table.logging),
        "INTERVAL": yes(part.automatic),
        "SEGMENT_CREATED": "YES",
    }
