//! ISO 20022 CAMT.053, version 02.

use chrono::NaiveDate;

use super::{Statement, escaped};
use crate::testkit::provider::settlement::bank::BankEntry;

pub fn write(statement: &Statement) -> String {
    let Statement {
        iban,
        currency,
        first_day,
        last_day,
        ..
    } = statement;
    let id = statement.id();
    let opening = balance(statement, "OPBD", statement.opening, *first_day);
    let closing = balance(statement, "CLBD", statement.closing(), *last_day);
    let entries = statement.entries.iter();
    let entries: String = entries.map(|one| entry(statement, one)).collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.02">
  <BkToCstmrStmt>
    <GrpHdr><MsgId>{id}</MsgId><CreDtTm>{last_day}T23:59:59Z</CreDtTm></GrpHdr>
    <Stmt>
      <Id>{id}</Id>
      <CreDtTm>{last_day}T23:59:59Z</CreDtTm>
      <FrToDt><FrDtTm>{first_day}T00:00:00Z</FrDtTm><ToDtTm>{last_day}T23:59:59Z</ToDtTm></FrToDt>
      <Acct><Id><IBAN>{iban}</IBAN></Id><Ccy>{currency}</Ccy></Acct>
{opening}{closing}{entries}    </Stmt>
  </BkToCstmrStmt>
</Document>
"#
    )
}

fn balance(statement: &Statement, code: &str, amount: i64, day: NaiveDate) -> String {
    let amount = signed_amount(statement, amount);
    format!(
        "      <Bal>
        <Tp><CdOrPrtry><Cd>{code}</Cd></CdOrPrtry></Tp>
        {amount}
        <Dt><Dt>{day}</Dt></Dt>
      </Bal>
"
    )
}

fn entry(statement: &Statement, entry: &BankEntry) -> String {
    let amount = signed_amount(statement, entry.amount);
    let is_reversal = entry.is_return;
    let day = entry.booked_on();
    let bank_id = entry.bank_id();
    let reference = escaped(entry.reference.as_deref().unwrap_or("NOTPROVIDED"));
    let name = escaped(entry.counterparty);
    let purpose = entry.purpose;
    let (family, party) = if entry.amount < 0 {
        ("ICDT", "Cdtr")
    } else {
        ("RCDT", "Dbtr")
    };
    format!(
        "      <Ntry>
        {amount}
        <RvslInd>{is_reversal}</RvslInd>
        <Sts>BOOK</Sts>
        <BookgDt><Dt>{day}</Dt></BookgDt>
        <ValDt><Dt>{day}</Dt></ValDt>
        <AcctSvcrRef>{bank_id}</AcctSvcrRef>
        <BkTxCd>
          <Domn><Cd>PMNT</Cd><Fmly><Cd>{family}</Cd><SubFmlyCd>OTHR</SubFmlyCd></Fmly></Domn>
        </BkTxCd>
        <NtryDtls>
          <TxDtls>
            <Refs><EndToEndId>{reference}</EndToEndId></Refs>
            <RltdPties><{party}><Nm>{name}</Nm></{party}></RltdPties>
            <RmtInf><Ustrd>{purpose}</Ustrd></RmtInf>
          </TxDtls>
        </NtryDtls>
      </Ntry>
"
    )
}

fn signed_amount(statement: &Statement, amount: i64) -> String {
    let currency = statement.currency;
    let size = statement.decimal(amount.abs());
    let side = if amount < 0 { "DBIT" } else { "CRDT" };
    format!(r#"<Amt Ccy="{currency}">{size}</Amt><CdtDbtInd>{side}</CdtDbtInd>"#)
}
