#include "sink/target/parking.h"

#include "sink/target/sql.h"

static bool run(Target *target, TargetTable *table, Error *err)
{
    return target->dialect->run(target, table, &target->statement, err);
}

/* Every stored column of the target table; with a key, its values in place of the key's columns. */
static void add_all_columns(Target *target, const TargetTable *table, const Value *key)
{
    Buf *sql = &target->statement.sql;
    Str separator = STR("");
    for (size_t i = 0; i < table->definition.count; i++) {
        const TargetColumn *column = &table->definition.columns[i];
        if (column->is_generated)
            continue;
        buf_add(sql, separator);
        if (key && column->key_position)
            statement_bind(target, column, key[column->source - table->shape->columns]);
        else
            sql_add_name(sql, column->name);
        separator = STR(", ");
    }
}

static void add_from(Target *target, const TargetTable *table, const char *source, const Value *key)
{
    buf_printf(&target->statement.sql, " FROM %s WHERE ", source);
    statement_bind_key(target, table, key, " AND ");
}

static bool create(Target *target, TargetTable *table, Error *err)
{
    const Dialect *dialect = target->dialect;
    table->parking = arena_printf(&table->arena, "redotap_parking_%u", ++target->parking_count);
    Buf *sql = &statement_start(target,
                                "CREATE TEMP TABLE %s %s AS SELECT CAST(0 AS bigint) AS "
                                "redotap_turn, ",
                                table->parking, dialect->parking_options)
                    ->sql;
    add_all_columns(target, table, NULL);
    buf_printf(sql, " FROM %s LIMIT 0; CREATE INDEX %s_key ON %s (", table->quoted, table->parking,
               table->parking);
    sql_add_key_columns(sql, table);
    buf_add_char(sql, ')');
    return dialect->execute(target, table, buf_cstr(sql), err);
}

static bool park(Target *target, TargetTable *table, const Value *key, Error *err)
{
    if (!table->parking && !create(target, table, err))
        return false;
    if (!table->has_parked)
        VEC_PUSH(target->parked, table);
    table->has_parked = true;

    Buf *sql =
        &statement_start(target, "INSERT INTO %s SELECT (SELECT coalesce(max(redotap_turn), 0) + 1",
                         table->parking)
             ->sql;
    add_from(target, table, table->parking, key);
    buf_add(sql, STR("), "));
    add_all_columns(target, table, NULL);
    add_from(target, table, table->quoted, key);
    return run(target, table, err) && target->dialect->remove(target, table, key, err);
}

bool parking_discard(Target *target, TargetTable *table, const Value *key, Error *err)
{
    if (!table->has_parked)
        return true;
    Buf *sql = &statement_start(target, "DELETE")->sql;
    add_from(target, table, table->parking, key);
    buf_add(sql, STR(" AND redotap_turn = (SELECT min(redotap_turn)"));
    add_from(target, table, table->parking, key);
    buf_add_char(sql, ')');
    return run(target, table, err);
}

static bool unpark(Target *target, TargetTable *table, const Value *from, const Value *to,
                   Error *err)
{
    Buf *sql = &statement_start(target, "INSERT INTO %s (", table->quoted)->sql;
    add_all_columns(target, table, NULL);
    buf_add(sql, STR(") SELECT "));
    add_all_columns(target, table, to);
    add_from(target, table, table->parking, from);
    buf_add(sql, STR(" ORDER BY redotap_turn LIMIT 1"));
    return run(target, table, err) && parking_discard(target, table, from, err);
}

bool parking_restore(Target *target, TargetTable *table, const Value *key, Error *err)
{
    return !table->has_parked || unpark(target, table, key, key, err);
}

bool parking_swap(Target *target, TargetTable *table, const Value *key, Error *err)
{
    return park(target, table, key, err) && unpark(target, table, key, key, err);
}

bool parking_move(Target *target, TargetTable *table, const Value *from, const Value *to,
                  bool is_displaced, Error *err)
{
    if (!park(target, table, to, err))
        return false;
    if (is_displaced)
        return unpark(target, table, from, to, err);
    Buf *sql = &statement_start(target, "UPDATE %s SET ", table->quoted)->sql;
    statement_bind_key(target, table, to, ", ");
    buf_add(sql, STR(" WHERE "));
    statement_bind_key(target, table, from, " AND ");
    return run(target, table, err) && parking_restore(target, table, from, err);
}

bool parking_clear(Target *target, Error *err)
{
    for (; target->parked.count > 0; target->parked.count--) {
        TargetTable *table = target->parked.items[target->parked.count - 1];
        table->has_parked = false;
        statement_start(target, "DELETE FROM %s", table->parking);
        if (!run(target, table, err))
            return false;
    }
    return true;
}
