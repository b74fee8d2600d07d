"""Bitrix24, through an incoming webhook."""
